"""The completions for bash and zsh."""
import re
import shlex
from pathlib import Path

from commands import Command, Option

ORIGIN = "# Made from --help by packaging/reference/refresh."
# What to offer for an option's value, by the name that --help gives it.
BASH_ACTIONS = {"FILE": "-f", "PATH": "-d", "DIR": "-d"}
ZSH_ACTIONS = {"FILE": "_files", "PATH": "_directories", "DIR": "_directories", "PID": "_pids"}
ZSH_PARENT = """\
  local context state state_descr line children=({listed})
  local -A opt_args
{arguments} && return
  case $state in
    choose) _describe command children ;;
    enter) (( $+functions[{name}-$words[1]] )) && {name}-$words[1] ;;
    *) return 1 ;;
  esac"""


def bash_value(option: Option) -> str:
    """compgen's arguments."""
    if option.choices:
        return "-W " + ",".join(option.choices)
    return BASH_ACTIONS.get(option.value or "", "")


def bash_case(command: Command) -> str:
    flags = [option.long or option.short or "" for option in command.options]
    values = [f"[{flag}]={shlex.quote(bash_value(option))}"
              for option in command.options if option.value for flag in option.flags]
    arguments = "command" if command.takes_command else "files" if command.takes_inputs else "none"
    return (f"    {shlex.quote(command.name)})\n"
            f"      children='{' '.join(child.word for child in command.children)}'\n"
            f"      flags='{' '.join(flags)}'\n"
            f"      values=({' '.join(values)})\n"
            f"      arguments='{arguments}'\n"
            "      ;;\n")


def bash(top: Command) -> str:
    logic = Path(__file__).with_name("completion.bash.in").read_text()
    cases = "".join(map(bash_case, top.family()))
    return f"{ORIGIN}\n" + logic.replace("@CASES@\n", cases)


def zsh_text(text: str) -> str:
    return re.sub(r"([][:\\])", r"\\\1", text)


def zsh_options(option: Option) -> list[str]:
    action = f"({' '.join(option.choices)})" if option.choices else ZSH_ACTIONS.get(
        option.value or "", " ")
    value = f":{zsh_text(option.value)}:{action}" if option.value else ""
    rivals = f"({' '.join(option.flags)})"
    joints = {option.short: "+", option.long: "="} if option.value else {}
    return [f"{rivals}{flag}{joints.get(flag, '')}[{zsh_text(option.help)}]{value}"
            for flag in option.flags]


def zsh_name(command: Command) -> str:
    return "_" + command.slug


def zsh_function(command: Command) -> str:
    # To _arguments, the ? of argp's -? would be a pattern.
    words = [word for option in command.options for word in zsh_options(option)
             if "-?[" not in word]
    if command.takes_command:
        words += ["(-)1:command: _command_names -e", "*::argument: _normal"]
    elif command.takes_inputs:
        words.append("*:input:_files")
    elif command.children:
        words += ["(-)1:command:->choose", "*::argument:->enter"]
    body = "  " + " \\\n    ".join(["_arguments -s -S", *map(shlex.quote, words)])
    if command.children:
        listed = "".join(f"\n    {shlex.quote(f'{child.word}:{child.summary}')}"
                         for child in command.children)
        body = ZSH_PARENT.format(listed=listed, arguments=body, name=zsh_name(command))
    return f"{zsh_name(command)}() {{\n{body}\n}}\n"


def zsh(top: Command) -> str:
    return "\n".join([f"#compdef jobmeter\n{ORIGIN}\n", *map(zsh_function, top.family()),
                      f'{zsh_name(top)} "$@"\n'])
