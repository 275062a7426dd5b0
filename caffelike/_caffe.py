"""The names of pycaffe's compiled module, which some scripts import directly."""

from caffelike import *  # noqa: F403
from caffelike import __version__ as __version__
from caffelike.blobs.parameter_list import ParameterList
from caffelike.proto import pb

BlobVec = ParameterList
BoolVec = DtypeVec = IntVec = LayerVec = NetVec = RawBlobVec = StringVec = list
LayerParameter, SolverParameter = pb.LayerParameter, pb.SolverParameter
