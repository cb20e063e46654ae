"""Writes the fixtures in this folder with programs that share no code with Gust.

    pip install duckdb fastparquet openpyxl pandas pyarrow xlsxwriter
    python write.py

The right texts are in the tests. They follow from the values here.
"""
import uuid
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

WHEN = datetime(2024, 5, 1, 10, 20, 30)

# The same cells with shared strings, and with inline strings and the other epoch.
for name, options in [("cells", {}), ("cells-1904-inline", {"date_1904": True, "constant_memory": True})]:
    with xlsxwriter.Workbook(name + ".xlsx", options) as book:
        sheet = book.add_worksheet("cells")
        cells = [
            ("text", '#野餐# "a", b\nc 😀', 0), ("return", "a\rb", 0), ("no escape", "_x000D_", 0),
            ("digits", "007", 14), ("id", 4912345678901234, 0), ("large", 1.5e21, 11), ("small", 1e-7, 0),
            ("thousands", 1234567.5, 4), ("percent", 0.25, 9), ("unit", 45413, '0 "days"'), ("red", -3, "0;[Red]-0"),
            ("true", True, 0), ("false", False, 14), ("day", WHEN.date(), 14),
            *[(f"built-in {n}", WHEN, n) for n in (14, 16, 20, 22, 31, 58)],
            ("Chinese", WHEN, 'm"月"d"日"'), ("locale", WHEN, "[$-F800]dddd, mmmm dd, yyyy"),
            ("time", time(10, 20, 30), 20), ("duration", timedelta(hours=30, seconds=5), "[h]:mm"),
            ("Unix time", 1714558830, 22),
        ]
        for row, (label, value, display) in enumerate(cells):
            sheet.write_row(row, 0, [label, value], book.add_format({"num_format": display}))
        row = len(cells)
        for label, cached in [("sum", 3), ("joined", "#tea"), ("error", "#NAME?")]:
            sheet.write(row, 0, label)
            sheet.write_formula(row, 1, "=1+2", None, cached)
            row += 1
        sheet.write(row, 0, "rich")
        sheet.write_rich_string(row, 1, "#pic", book.add_format({"bold": True}), "nic")

book = openpyxl.Workbook(iso_dates=True)
posts = book.active
posts.title = "微博"
posts["A2"] = "Posts of May"
posts.merge_cells("A2:C2")
for row, values in [(4, ["text", "time"]), (5, ["=.= #tired", WHEN]), (7, [None, WHEN.date(), None, time(1, 2, 3)])]:
    for column, value in enumerate(values, 1):
        posts.cell(row, column, value)
posts["A7"] = CellRichText("#pic", TextBlock(InlineFont(b=True), "nic"))
posts["H20"].number_format = "0.00"
book.create_sheet("empty")["B2"].number_format = "0.00"
book.create_sheet("secret").append(["hidden"])
book["secret"].sheet_state = "hidden"
book.create_chartsheet("chart").add_chart(openpyxl.chart.BarChart())
book.create_sheet("April")["A2"] = "one column"
book.save("sheets.xlsx")


def column(kind, *values):
    return pa.array([*values, None], kind)


NANOS = 1714558830_123456789
pq.write_table(pa.table({
    "text": column(pa.string(), '#野餐# "a", b\r\nc', ""),
    "binary": column(pa.binary(), b"old text", b"\xff\x00"),
    "bool": column(pa.bool_(), True, False),
    "i8": column(pa.int8(), -128, 127),
    "i64": column(pa.int64(), -2**63, 2**63 - 1),
    "u32": column(pa.uint32(), 2**32 - 1, 0),
    "u64": column(pa.uint64(), 2**64 - 1, 0),
    "f16": column(pa.float32(), -1.5, 2048).cast(pa.float16()),
    "f32": column(pa.float32(), 0.1, float("nan")),
    "f64": column(pa.float64(), 2.0**60, 1e-7),
    "d32": column(pa.decimal128(5, 2), Decimal("-0.05"), Decimal("123.40")),
    "d128": column(pa.decimal128(30, 3), Decimal("-123456789012345678901234.567"), Decimal(0)),
    "uuid": column(pa.binary(16), uuid.UUID(int=0x0123456789ABCDEF << 60).bytes, bytes(16)).cast(pa.uuid()),
    "date": column(pa.date32(), WHEN.date(), date(1969, 12, 31)),
    "time_ms": column(pa.time32("ms"), time(10, 20, 30, 500000), time()),
    "time_ns": column(pa.time64("ns"), 1, 86399_000000000),
    "utc_ms": column(pa.timestamp("ms", "Asia/Shanghai"), NANOS // 10**6, -1),
    "utc_ns": column(pa.timestamp("ns", "UTC"), NANOS, 0),
    "local_us": column(pa.timestamp("us"), WHEN, datetime(9999, 12, 31)),
    "null": column(pa.null(), None, None),
}), "scalars.parquet", store_decimal_as_integer=True, store_schema=False, write_statistics=False)

tag = pa.struct([("text", pa.string()), ("at", pa.list_(pa.int32()))])
pq.write_table(pa.table({
    "user": column(pa.struct([("screen_name", pa.string()), ("place", pa.struct([("city", pa.string())]))]),
                   {"screen_name": "ann", "place": {"city": "武汉"}}, {"screen_name": "bo"}),
    "entities": column(pa.struct([("hashtags", pa.list_(tag))]),
                       {"hashtags": [{"text": '<a"\n', "at": [0, 7]}, None, {"at": []}]}, {"hashtags": []}),
    "grid": column(pa.list_(pa.list_(pa.float64())), [[1, None], [], None, [float("nan"), 2.5]], [[]]),
    "map": column(pa.map_(pa.string(), pa.list_(pa.date32())), [("z", [WHEN.date()]), ("a", None)], []),
    "numbered": column(pa.map_(pa.int32(), pa.bool_()), [(2, True), (1, False)], [(3, None)]),
}), "nested.parquet", store_schema=False, write_statistics=False)

# The same posts from each writer and codec.
frame = pd.DataFrame({"text": ["#picnic", None, "#野餐#"], "time": pd.to_datetime([NANOS // 1000 * 1000, 0, -10**9], utc=True)})
table = pa.Table.from_pandas(frame).replace_schema_metadata()
for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
    pq.write_table(table, f"posts-{codec}.parquet", compression=codec, row_group_size=2, store_schema=False, write_page_checksum=True)
pq.write_table(table, "posts-int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
pq.write_table(table, "posts-v2.parquet", data_page_version="2.0", use_dictionary=False, store_schema=False,
               column_encoding={"text": "DELTA_BYTE_ARRAY", "time": "DELTA_BINARY_PACKED"})
frame.to_parquet("posts-fastparquet.parquet", engine="fastparquet")
duckdb.sql("select text, time::timestamptz as time from frame").write_parquet("posts-duckdb.parquet")
pq.write_table(table.slice(0, 0), "no-rows.parquet", store_schema=False)

with zipfile.ZipFile("methods.zip", "w") as archive:
    for name, method in [("stored", zipfile.ZIP_STORED), ("bzip2", zipfile.ZIP_BZIP2), ("lzma", zipfile.ZIP_LZMA)]:
        archive.writestr(name + ".csv", "text\n#picnic\n", method)
