"""`caffelike draw` under the name of Caffe's tool."""

import copy

from caffelike.cli.commands import draw

command = copy.copy(draw.command)
command.name, command.hidden = "draw_net", True
