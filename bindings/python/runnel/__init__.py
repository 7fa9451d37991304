"""Runs TensorFlow's models on NumPy arrays, without TensorFlow.

model = runnel.load("path/to/saved_model")
outputs = model(x=array)
"""

from runnel import errors
from runnel._model import Model, Signature, TensorSpec, load
from runnel._native import VERSION
from runnel._session import Session
from runnel.errors import Error

__all__ = ["Error", "Model", "Session", "Signature", "TensorSpec", "errors", "load"]
__version__ = VERSION
