"""What programs do: which of them run another command, as `env` and `uv run` do, and which only read."""

from collections.abc import Callable

from node.syntax.shell import OUTPUT, Script, Simple, parse

_CONDA = "-n --name -p --prefix --cwd"
# Each program, with those of its options that take a value.
WRAPPERS = {
    "env": "-u --unset -C --chdir",
    "sudo": "-u --user -g --group -p --prompt -D --chdir",
    "doas": "-u",
    "exec": "-a",
    "time": "-f --format -o --output",
    "nice": "-n --adjustment",
    "ionice": "-c --class -n --classdata",
    "stdbuf": "-i -o -e",
    "timeout": "-k --kill-after -s --signal",
    "flock": "-w --timeout -E",
    "xargs": "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s",
    "npx": "-p --package",
    **dict.fromkeys(("command", "nohup", "setsid", "caffeinate", "chronic"), ""),
}
# These programs run a command only after `run` or `exec`.
RUNNERS = {
    "uv": "--directory --project --package -p --python -w --with --with-requirements --extra --group --env-file",
    "poetry": "-C --directory -P --project",
    "pdm": "-p --project --venv",
    "hatch": "-e --env",
    "pixi": "-e --environment --manifest-path",
    "pnpm": "-C --dir -F --filter",
    "npm": "--package -w --workspace",
    "yarn": "--cwd",
    "mise": "-C --cd",
    **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
    **dict.fromkeys(("pipenv", "rye", "bundle", "asdf", "direnv"), ""),
}
PROGRAMS = WRAPPERS | RUNNERS
# These change no file, unless their output is redirected.
READERS = frozenset([
    "cat", "cd", "cut", "date", "df", "diff", "du", "echo", "egrep", "file", "grep", "head", "jq", "less", "ls", "man",
    "nl", "printf", "ps", "pwd", "rg", "sleep", "stat", "tail", "test", "tr", "tree", "true", "type", "wc", "whereis",
    "which", "[", "get-childitem", "get-content", "select-string", "write-host", "write-output",
])  # fmt: skip
GIT_READERS = frozenset(
    ["blame", "branch", "cat-file", "diff", "fetch", "grep", "log", "ls-files", "push", "rev-parse", "show", "status"]
)
READ_ONLY_MAX_CHARS = 4000  # A longer script is not read for this.
# A git command among the arguments of these is only text, or runs on another machine.
NOT_LAUNCHERS = READERS | {"alias", "apt", "apt-get", "brew", "docker", "kubectl", "podman", "ssh", "tldr"}

_FOLDER_OPTIONS = ("-C", "-D", "--chdir", "--directory", "--dir", "--cwd", "--cd")
_WITH_AN_OPERAND = ("timeout", "flock", "direnv")


def unwrap(program: str, words: list[str], go: Callable[[str], None]) -> list[str]:
    """Return the command that a wrapper runs. `go` is called with any folder that the wrapper changes to."""
    valued, placeholder, needs_verb = PROGRAMS[program].split(), "{}", program in RUNNERS
    while words and (needs_verb or words[0].startswith("-")):
        option, _, value = words.pop(0).partition("=")
        if not option.startswith("-"):
            if option not in ("run", "exec"):
                return []
            needs_verb = False
        if option in valued and not value and words:
            value = words.pop(0)
        if program == "command" and option in ("-v", "-V"):
            return []
        if option in _FOLDER_OPTIONS:
            go(value)
        elif option.startswith("-I"):
            placeholder = option[2:] or value or placeholder
    if program == "xargs":
        return [*(word.replace(placeholder, OUTPUT) for word in words), OUTPUT]
    if program == "mise" and "--" in words:  # Tools' versions come first.
        return words[words.index("--") + 1 :]
    return words[1:] if program in _WITH_AN_OPERAND else words


def only_reads(command: str) -> bool:
    """Whether every program of a script is known to change no file."""
    return len(command) <= READ_ONLY_MAX_CHARS and _only_reads(parse(command))


def _only_reads(script: Script) -> bool:
    return all(_is_a_reader(each) if isinstance(each, Simple) else _only_reads(each) for each in script)


def _is_a_reader(command: Simple) -> bool:
    is_git_reading = command.words[0] == "git" and not GIT_READERS.isdisjoint(command.words[1:2])
    return (is_git_reading or command.words[0].lower() in READERS) and not command.writes
