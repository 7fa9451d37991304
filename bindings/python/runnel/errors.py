"""The runtime's errors: a class for each of TensorFlow's status codes, named as in tf.errors."""

from typing import ClassVar

_BY_CODE: dict[str, type["Error"]] = {}


class Error(Exception):
    """Any failure of the runtime."""

    code: ClassVar[str]

    def __init_subclass__(cls) -> None:
        _BY_CODE.setdefault(cls.code, cls)


class CancelledError(Error):
    """The model or session has been closed."""

    code = "CANCELLED"


class UnknownError(Error):
    code = "UNKNOWN"


class InvalidArgumentError(Error, ValueError):
    """An input does not suit the model, or the graph is not valid."""

    code = "INVALID_ARGUMENT"


class DeadlineExceededError(Error, TimeoutError):
    """A run took longer than `timeout`."""

    code = "DEADLINE_EXCEEDED"


class NotFoundError(Error):
    """A file, a tag, a signature or an op is missing."""

    code = "NOT_FOUND"


class AlreadyExistsError(Error):
    code = "ALREADY_EXISTS"


class PermissionDeniedError(Error):
    code = "PERMISSION_DENIED"


class ResourceExhaustedError(Error):
    """There is not enough memory."""

    code = "RESOURCE_EXHAUSTED"


class FailedPreconditionError(Error):
    """A variable or a table has not been initialized, for instance."""

    code = "FAILED_PRECONDITION"


class AbortedError(Error):
    code = "ABORTED"


class OutOfRangeError(Error):
    """An iterator has ended, or a file is cut short."""

    code = "OUT_OF_RANGE"


class UnimplementedError(Error, NotImplementedError):
    """The run needs something that Runnel lacks."""

    code = "UNIMPLEMENTED"


class InternalError(Error):
    code = "INTERNAL"


class UnavailableError(Error):
    code = "UNAVAILABLE"


class DataLossError(Error):
    """A file is damaged."""

    code = "DATA_LOSS"


class UnauthenticatedError(Error):
    code = "UNAUTHENTICATED"
