"""docs/commands.md and docs/metrics.md."""
import itertools
import re
import textwrap

from commands import Command

ORIGIN = "<!-- Made from {} by packaging/reference/refresh. -->"
COMMANDS_INTRODUCTION = """\
Every command has `--help`, `--usage` and a manual page, such as `man jobmeter-run`.
`jobmeter --version` gives the version.

Data goes to standard output and messages to standard error. Colour is used only on a terminal, and
not when `NO_COLOR` is set. The exit status is 0 for success, 1 for failure and 2 for wrong usage,
unless the command says otherwise."""
METRICS_INTRODUCTION = """\
Every metric that jobmeter records, as `jobmeter metrics` lists them. Reports, exports and
`plot --metrics` use these names. A metric that cannot be read is missing, with a reason, and is
never 0."""


def escape(text: str) -> str:
    return re.sub(r"([|*<\\])", r"\\\1", text)


def code(text: str) -> str:
    return "`" + text.replace("|", r"\|") + "`"


def paragraph(text: str) -> str:
    return textwrap.fill(escape(text), 100, break_on_hyphens=False)


def table(headings: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def title(command: Command) -> str:
    return command.name.partition(" ")[2]


def list_of_children(command: Command) -> list[str]:
    rows = [[f"[{code(child.word)}](#{title(child).replace(' ', '-')})", escape(child.summary)]
            for child in command.children]
    return [table(["Command", "Does"], rows)] if rows else []


def section(command: Command) -> list[str]:
    blocks = [f"## {title(command)}", f"```\n{command.name} {command.arguments}\n```",
              paragraph(command.description), *list_of_children(command)]
    for group, options in itertools.groupby(command.own_options, lambda option: option.group):
        blocks.append(table([escape(group or "Option"), "Meaning"], [
            [code(", ".join(option.flags) + option.value_suffix), escape(option.help)]
            for option in options]))
    return blocks + [paragraph(note) for note in command.notes]


def commands_page(top: Command) -> str:
    blocks = [ORIGIN.format("--help"), "# Commands", *list_of_children(top), COMMANDS_INTRODUCTION]
    for command in top.family()[1:]:
        blocks += section(command)
    return "\n\n".join(blocks) + "\n"


def metrics_page(listing: str, command: Command) -> str:
    """The listing is what the command, jobmeter metrics, prints."""
    header, *lines = listing.splitlines()
    headings = header.title().split()
    rows = [line.rstrip().split(maxsplit=len(headings) - 1) for line in lines]
    blocks = [ORIGIN.format("src/model/catalogue.c"), "# Metrics", METRICS_INTRODUCTION,
              *map(paragraph, command.notes)]
    for scope, metrics in itertools.groupby(rows, lambda row: row[0]):
        blocks += [f"## Scope `{scope}`", table(
            headings[1:], [[code(name), *map(escape, rest)] for _, name, *rest in metrics])]
    return "\n\n".join(blocks) + "\n"
