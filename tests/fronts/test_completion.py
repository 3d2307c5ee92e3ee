"""`nearfar completion`: each real shell reads the script, and offers what a user would type next."""

import shutil
import subprocess

import pytest

from nearfar.cli import main

ASKING = {
    "bash": "source ./script; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]}-1)); _nearfar; echo ${COMPREPLY[@]}",
    "fish": "source ./script; complete -C $argv[2] | cut -f1",
    # zsh completes only at a prompt, so it is given one, and the line is echoed as Tab left it.
    "zsh": r"""zmodload zsh/zpty; zpty z zsh -fi
        zpty -w z 'autoload compinit; compinit -uD; source ./script; nearfar() { print -r -- "<${@[-1]}>" }'
        zpty -w z "$1"$'\t'; zpty -r z shown $'*<[a-z-]*>\r\n'
        print -r -- $shown | sed -n 's/.*<\([a-z-]*\)>.*/\1/p' """,
}
TYPED = {
    "nearfar hist": "history",
    "nearfar search --synt": "--syntax",
    "nearfar search x --output cou": "count",
    "nearfar setup gem": "gemini",
    "nearfar cache cl": "clear",
}


@pytest.mark.parametrize("shell", ASKING)
def test_a_shell_completes_commands_options_and_values(tmp_path, capsys, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed.")
    assert main(["completion", shell]) == 0
    (tmp_path / "script").write_text(capsys.readouterr().out)
    for typed, word in TYPED.items():
        command = [shell, "-c", ASKING[shell], shell, typed]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.stdout.split() == [word], done.stderr
