import re

import pytest

from caffelike.cli import main


def test_the_help_groups_the_commands_by_job(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", capsys.readouterr().out, re.MULTILINE))
    assert re.findall(r"^  (\w+)", sections["Run an old Caffe project"], re.MULTILINE) == [
        "link",
        "run",
    ]
    assert "  new  " in sections["From your data to a model"]
    assert "draw_net" not in "".join(sections.values())


@pytest.mark.parametrize("command", ["test", "time", "params", "predict", "export"])
def test_a_level_beyond_its_field_is_a_wrong_command_line(command, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([command, "--level", str(2**31), "--model", "net.yaml"])
    assert "Invalid value for '--level'" in capsys.readouterr().err


def test_a_mistyped_command_is_guessed(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["trian"])
    assert "Did you mean 'train'?" in capsys.readouterr().err
