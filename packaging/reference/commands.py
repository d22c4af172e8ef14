"""Reads the commands and their options from what jobmeter prints for --help."""
from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, field

# With these, argp prints each option and each paragraph on one line.
UNWRAPPED = {"ARGP_HELP_FMT": "rmargin=10000,opt-doc-col=100,no-dup-args-note", "LC_ALL": "C"}
OPTION = re.compile(r" +(?:(?P<short>-[^-])(?:, )?)?(?P<long>--[\w-]+)?(?:[= ](?P<value>\S+))?"
                    r"  +(?P<help>\S.*)")
LISTED_COMMAND = re.compile(r"  (?P<name>[a-z][\w-]*) +(?P<summary>\S.*)")
# argp gives these to every command, so the references name them once.
STANDARD_FLAGS = ("--help", "--usage")


@dataclass
class Option:
    short: str | None
    long: str | None
    value: str | None
    help: str
    group: str | None = None

    @property
    def flags(self) -> list[str]:
        return [flag for flag in (self.short, self.long) if flag]

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if self.value and "|" in self.value else []

    @property
    def value_suffix(self) -> str:
        return ("=" if self.long else " ") + self.value if self.value else ""


@dataclass
class Command:
    name: str  # as it is typed: "jobmeter compat gpu-collect"
    summary: str
    arguments: str
    description: str
    options: list[Option] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    children: list[Command] = field(default_factory=list)

    @property
    def word(self) -> str:
        return self.name.split()[-1]

    @property
    def slug(self) -> str:
        return self.name.replace(" ", "-")

    @property
    def own_options(self) -> list[Option]:
        return [option for option in self.options if option.long not in STANDARD_FLAGS]

    @property
    def takes_inputs(self) -> bool:
        return self.arguments != "[OPTION...]" and not (self.children or self.takes_command)

    @property
    def takes_command(self) -> bool:
        return "-- COMMAND" in self.arguments

    def family(self) -> list[Command]:
        """This command and all below it."""
        return [self, *(member for child in self.children for member in child.family())]


def output_of(program: str, *arguments: str) -> str:
    return subprocess.run([program, *arguments], env=UNWRAPPED, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def read_command(program: str, name: str = "jobmeter", summary: str = "") -> Command:
    usage, description, *lines = output_of(program, *name.split()[1:], "--help").splitlines()
    command = Command(name, summary or description[0].lower() + description[1:-1],
                      usage[len(f"Usage: {name} "):], description)
    group = None
    for line in lines:
        if line.lstrip().startswith("-") and (option := OPTION.fullmatch(line)):
            command.options.append(Option(**option.groupdict(), group=group))
        elif listed := LISTED_COMMAND.fullmatch(line):
            command.children.append(
                read_command(program, f"{name} {listed['name']}", listed["summary"]))
        elif heading := re.fullmatch(r" ?(\S.*):", line):
            group = heading[1]
        elif line.startswith(" "):
            raise ValueError(f"cannot make sense of this line of '{name} --help': {line}")
        elif line:
            command.notes.append(line)
        else:
            group = None
    return command
