"""`caffelike upgrade` under the name of Caffe's tool."""

import copy

from caffelike.cli.commands import upgrade

command = copy.copy(upgrade.command)
command.name, command.hidden = "upgrade_solver_proto_text", True
