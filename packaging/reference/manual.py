"""The manual pages."""
import itertools
import re

from commands import Command, Option


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", text)


def link(command: Command) -> str:
    return rf"\fB{escape(command.slug)}\fR(1)"


def option_lines(option: Option) -> list[str]:
    flags = ", ".join(rf"\fB{escape(flag)}\fR" for flag in option.flags)
    value = rf"\fI{escape(option.value_suffix)}\fR" if option.value else ""
    return [".TP", flags + value, escape(option.help)]


def page(command: Command, top: Command) -> str:
    lines = [r'.\" Made from --help by packaging/reference/refresh.',
             f'.TH {command.slug.upper()} 1 "" jobmeter "User Commands"', ".nh", ".ad l",
             ".SH NAME", rf"{escape(command.slug)} \- {escape(command.summary)}",
             ".SH SYNOPSIS", rf"\fB{escape(command.name)}\fR {escape(command.arguments)}",
             ".SH DESCRIPTION", escape(command.description)]
    for note in command.notes:
        lines += [".PP", escape(note)]
    if command.children:
        lines.append(".SH COMMANDS")
    for child in command.children:
        lines += [".TP", rf"\fB{escape(child.word)}\fR", escape(child.summary)]
    if command.options:
        lines.append(".SH OPTIONS")
    ungrouped_first = sorted(command.options, key=lambda option: option.group is not None)
    for group, options in itertools.groupby(ungrouped_first, lambda option: option.group):
        if group:
            lines.append(f'.SS "{escape(group)}"')
        for option in options:
            lines += option_lines(option)
    related = [top] * (command is not top) + command.children
    return "\n".join([*lines, ".SH SEE ALSO", ",\n".join(map(link, related)), ""])
