"""What `import caffe` finds in a process that a script under `caffelike run` has started."""

import sys

import caffelike
from caffelike.process import alias

alias.install()
sys.modules["caffe"] = caffelike
