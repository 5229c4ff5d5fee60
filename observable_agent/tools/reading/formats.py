"""The text of a body, by its format. This runs in a reader process."""

import io
import json
import re
import time

from w3lib.encoding import html_to_unicode

from observable_agent.tools.reading import markup
from observable_agent.tools.reading.page import WIKI_HTML, Page, tidy
from observable_agent.tools.tool import ToolError

MAX_TEXT_BYTES = 5_000_000
MAX_TITLE_CHARS = 200
PDF_SECONDS = 10
_TEXT_TYPE = re.compile(r"text/|application/.*(json|xml|javascript|yaml|toml|csv)")
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream")


def page_of(body: bytes, content_type: str, whole: bool = True) -> Page:
    kind = content_type.partition(";")[0].strip().lower()
    if kind == "application/pdf" or body.startswith(b"%PDF-"):
        if not whole:
            raise ToolError("the PDF is too large or too slow to download, and a part of one can't be read.")
        page = _pdf(body)
    elif _TEXT_TYPE.match(kind) or (kind in _UNTYPED and b"\0" not in body[:1000]):
        text = tidy(html_to_unicode(content_type, body[:MAX_TEXT_BYTES])[1])
        whole = whole and len(body) <= MAX_TEXT_BYTES
        if content_type == WIKI_HTML:
            page = markup.wiki_article(text)
        elif "html" in kind or (kind in _UNTYPED and text.startswith("<")):
            page = markup.web_page(text)
        else:
            page = Page(text=_unescaped(text) if "json" in kind else text)
    else:
        named = kind if re.fullmatch(r"[\w.+-]{1,30}/[\w.+-]{1,80}", kind) else "binary data"
        raise ToolError(f"this is {named}, and only HTML, text, JSON and PDF can be read.")
    return Page(tidy(page.title)[:MAX_TITLE_CHARS], tidy(page.text), tidy(page.margins), whole and page.whole)


def _unescaped(text: str) -> str:
    """JSON with its letters written out, so that they can be read and found. Its numbers stay as they were sent."""
    return re.sub(
        r"\\\\|(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+",
        lambda found: found[0] if found[0] == "\\\\" else json.loads(f'"{found[0]}"'),
        text,
    )


def _pdf(body: bytes) -> Page:
    import pypdf

    deadline = time.monotonic() + PDF_SECONDS
    texts: list[str] = []
    size = 0
    try:
        reader = pypdf.PdfReader(io.BytesIO(body))
        for page in reader.pages:
            if time.monotonic() > deadline or size > MAX_TEXT_BYTES:
                break
            texts.append(page.extract_text())
            size += len(texts[-1])
        title = reader.metadata and reader.metadata.title
    except pypdf.errors.FileNotDecryptedError:
        raise ToolError("the PDF needs a password.") from None
    except Exception as error:  # pypdf meets a damaged file with errors of every kind
        raise ToolError(f"the PDF is damaged or too complex to read ({type(error).__name__}).") from None
    # Typesetters join f and i into one character, which no search for "profit" would find.
    text = "\n".join(texts).translate(str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}))
    return Page(str(title or ""), text, whole=len(texts) == len(reader.pages))
