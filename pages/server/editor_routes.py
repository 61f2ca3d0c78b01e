"""The editor reads and saves here, not through Streamlit's reruns, which drop quick events."""

import sys
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route

from annotations.errors import UserError, describe_safely
from annotations.records import Split
from annotations.store import edits
from annotations.store.edits import ConflictError, Edit, Key, Strict
from annotations.store.project import local_author
from annotations.store.reports import Progress, ReportFilter, count_progress, find_keys
from pages.server.settings import current_project
from pages.widgets.editor.component import STATIC
from pages.widgets.editor.payloads import label_json, project_tag, sheet_json

MAX_REQUEST_BYTES = 8_000_000
Search = Annotated[str, Field(max_length=1000)]
Asked = TypeVar("Asked", bound=Strict)


class QueueRequest(Strict):
    task: Key
    progress: list[Progress]
    splits: list[Split]
    search: Search


class SheetsRequest(Strict):
    task: Key
    keys: Annotated[list[Key], Field(max_length=100)]


class LabelsRequest(Strict):
    task: Key
    search: Search


def queue(asked: QueueRequest) -> dict[str, Any]:
    project = current_project()
    with project.read() as db:
        task = edits.read_shared_questions(db, asked.task)
        last_edited = edits.last_edited(db, asked.task, local_author())
    where = ReportFilter(task=task, progress=asked.progress, splits=asked.splits, search=asked.search)
    return {"keys": find_keys(project, where), "counts": count_progress(project, task), "last": last_edited}


def sheets(asked: SheetsRequest) -> list[dict[str, Any]]:
    with current_project().read() as db:
        return [
            sheet_json(key, edits.read_sheet(db, asked.task, key)) for key in edits.existing(db, asked.keys)
        ]


def labels(asked: LabelsRequest) -> list[dict[str, Any]]:
    with current_project().read() as db:
        return [label_json(label) for label in edits.search_labels(db, asked.task, asked.search, most=50)]


def save(edit: Edit) -> dict[str, Any]:
    return {"numbers": edits.save_edit(current_project(), edit, local_author())}


def _json_route(answer: Callable[[Asked], object], model: type[Asked]) -> Route:
    """409, 413 and 422 are final. After any other failure the editor tries again."""

    async def endpoint(request: Request) -> Response:
        if request.path_params["project"] != project_tag():
            return _failure(404, "The server is showing another project.")
        try:
            body = bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_REQUEST_BYTES:
                    return _failure(413, "The change is too large to save.")
            reply = await run_in_threadpool(answer, model.model_validate_json(body))
            # Streamlit's socket leaves Nagle's algorithm on, which stalls a reused connection for 40 ms.
            return JSONResponse(reply, headers={"connection": "close"})
        except Exception as error:
            return _explain(error)

    return Route(f"/editor/{{project}}/{answer.__name__}", endpoint, methods=["POST"])


def _explain(error: Exception) -> Response:
    if isinstance(error, ValidationError):
        return _failure(422, f"The request is malformed ({error.errors()[0]['type']}).")
    if isinstance(error, UserError):
        # One with a cause is the database's, such as a full disk or a long import, and may pass.
        return _failure(
            503 if error.__cause__ else 409 if isinstance(error, ConflictError) else 422, str(error)
        )
    if not isinstance(error, ClientDisconnect):
        print(describe_safely(error), file=sys.stderr, flush=True)
    return _failure(500, f"Something went wrong ({type(error).__name__}). The terminal shows where.")


def _failure(status: int, message: str) -> Response:
    return JSONResponse({"message": message}, status)


def _module(request: Request) -> Response:
    path = {path.stem: path for path in STATIC.glob("*.js")}.get(request.path_params["name"])
    # Windows may register .js as plain text, which browsers refuse to run.
    return FileResponse(path, media_type="text/javascript") if path else _failure(404, "No such module.")


ROUTES: list[BaseRoute] = [
    Route("/editor/static/{name}.js", _module),
    _json_route(queue, QueueRequest),
    _json_route(sheets, SheetsRequest),
    _json_route(labels, LabelsRequest),
    _json_route(save, Edit),
]
