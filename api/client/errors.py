"""What the client raises."""

from ...store.records import Batch


class AskqError(Exception):
    def __init__(
        self,
        message: str,
        status: int | None = None,
        code: str | None = None,
        setting: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.setting = status, code, setting
        """As in the service's problem document, if it refused the request."""


class Paused(AskqError):
    """What was waited for cannot come until someone resumes the batch."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(f"{batch.id} is paused ({batch.reason}). {batch.message or ''}".strip())
        self.batch = batch
