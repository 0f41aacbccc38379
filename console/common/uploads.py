"""Multipart forms whose files keep their relative paths, which Django would cut down to base names."""

from collections.abc import Callable
from functools import partial
from typing import IO, Any
from urllib.parse import unquote

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import MemoryFileUploadHandler
from django.http import HttpRequest, HttpResponseBase
from django.http.multipartparser import MultiPartParser

from units.store.files.upload import Upload

_ESCAPED_FIELD = "escaped-files"


class _FileWithPath(UploadedFile[bytes]):
    def __init__(self, content: IO[bytes], path: str) -> None:
        super().__init__(content, "upload")
        self.content, self.path = content, path


class _Parser(MultiPartParser):
    def sanitize_file_name(self, file_name: str) -> str:
        return file_name  # It is checked by `Upload`, and never names anything on disk.


class _Handler(MemoryFileUploadHandler):
    """Keeps uploads in memory: thousands of temporary files would use up the process's descriptors."""

    def file_complete(self, file_size: int) -> _FileWithPath:
        self.file.seek(0)
        return _FileWithPath(self.file, self.file_name or "")


def _parse(request: HttpRequest, meta: dict[str, Any], stream: Any) -> Any:
    if int(meta.get("CONTENT_LENGTH") or 0) > settings.HEDGEROW_MAX_REQUEST_BYTES:
        raise RequestDataTooBig("The request is larger than HEDGEROW_MAX_REQUEST_BYTES.")
    return _Parser(meta, stream, [_Handler(request)], request.encoding).parse()


class UploadPathsMiddleware:
    """Comes before the CSRF check, which is the first to read a form."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.content_type == "multipart/form-data":
            request.parse_file_upload = partial(_parse, request)  # type: ignore[method-assign]
        return self.get_response(request)


def uploaded_files(request: HttpRequest) -> Upload:
    """Every file of the form, whatever its field is called."""
    upload = Upload(from_form=True)
    for field in request.FILES:
        for file in request.FILES.getlist(field):
            if isinstance(file, _FileWithPath):
                # Browsers and curl send a quote as %22, and a percent sign as it is. Our form escapes that too.
                name = unquote(file.path) if field == _ESCAPED_FIELD else file.path.replace("%22", '"')
                upload.add(name, file.content)
    return upload
