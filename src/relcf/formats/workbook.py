"""An `.xlsx` workbook's sheets, each as the tab-separated text that the readers of tables take."""

import csv
import io
import warnings
import zipfile

from relcf._support.limits import Limits
from relcf.errors import RelcfError


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in content


def sheets(content: bytes, file: str, limits: Limits) -> dict[str, str]:
    """The sheets that hold anything, by name. A formula gives the value that was saved with it."""
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    found, where = {}, f"{file}, once decompressed,"
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.require("bytes", sum(part.file_size for part in archive.infolist()), where)
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles and extensions that it passes over.
            for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some programs state a wrong size, and rows beyond it would be lost.
                writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
                for row in sheet.iter_rows(values_only=True):
                    writer.writerow(unescape(cell) if isinstance(cell, str) else cell for cell in row)
                    limits.require("bytes", text.tell(), where)
                found[sheet.title] = text.getvalue()
    except RelcfError:
        raise
    except Exception as error:  # A damaged workbook raises whatever zipfile, the XML parser or openpyxl meets first.
        raise RelcfError(f"{file} is a damaged or unfinished workbook: {error}. Save it again.") from error
    return {name: text for name, text in found.items() if text.strip()}
