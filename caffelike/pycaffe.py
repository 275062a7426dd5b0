"""The names of pycaffe's inner module, which some scripts import directly."""

from caffelike import *  # noqa: F403
