import bz2
import gzip
import io
import lzma
import tarfile

import pytest
from xopen import xopen

import rundiff
from rundiff.read import read
from tests.logs import PASSING, failing

LOG = failing("naïve sum 😀").encode()


def zstd(data):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as file:
        file.write(data)
    return packed.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        gzip.compress(LOG),
        bz2.compress(LOG),
        lzma.compress(LOG),
        zstd(LOG),
        LOG.decode().encode("utf-8-sig"),
        LOG.decode().encode("utf-16"),
        b"\xfe\xff" + LOG.decode().encode("utf-16-be"),
        gzip.compress(LOG.decode().replace("\n", "\r\n").encode("utf-16")),
        LOG.replace(b"\n", b"\r"),
        LOG.replace(b"\n", b"\r\r\n"),
        LOG.replace(b" ", "\N{NO-BREAK SPACE}".encode()),
        LOG.replace(b"FAILED", b"\x1b[31mFAILED\x1b(B\x1b[m"),
        LOG.replace(b"FAILED", b"^[[31;1mFAILED^[[0m"),
        LOG.replace(b"`test` profile", b"\x1b]8;;https://example.org\x1b\\`test` profile\x1b]8;;\x1b\\"),
        LOG.replace(b"    Finished", b"    Building [=>  ] 1/2\r    Building [==> ] 2/2\r\x1b[K    Finished"),
        LOG.rstrip(b"\n"),
        LOG.decode(),
    ],
    ids=range(17),
)
def test_a_log_reads_the_same_however_it_was_saved(saved):
    assert read(saved).text == b"\n" + LOG


def test_only_a_line_feed_ends_a_line():
    report = rundiff.compare(PASSING, failing("boom", before="a\x85b\u2028c\x0cd"))

    assert report.findings[0].evidence[0].line == failing("boom").split("\n").index("boom") + 1


def test_bad_bytes_nuls_and_lone_surrogates_never_reach_the_report():
    for log in (failing("bad X byte").encode().replace(b"X", b"\xff\x00"), failing("bad \ud800\x00 byte")):
        message = rundiff.compare(PASSING, log).tests.newly_failing[0].message
        assert message in ("bad \ufffd byte", "bad ? byte")


def tar(data):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as file:
        member = tarfile.TarInfo("a.log")
        member.size = len(data)
        file.addfile(member, io.BytesIO(data))
    return archive.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b" \r\n\n", "empty"),
        (gzip.compress(b""), "empty"),
        (bytes(range(256)) * 8, "binary"),
        (LOG.decode().encode("utf-16-le"), "UTF-16 with no byte order mark"),
        (gzip.compress(LOG)[:-20], "damaged or cut short"),
        (zstd(LOG)[:-20], "damaged or cut short"),
        (gzip.compress(tar(LOG)), "archive"),
    ],
    ids=range(8),
)
def test_what_is_no_log_is_refused_with_its_side_and_cause(data, cause):
    with pytest.raises(rundiff.LogError, match=f"^candidate: .*{cause}"):
        rundiff.compare(PASSING, data)


def test_the_limit_is_on_the_unpacked_size():
    assert rundiff.parse(gzip.compress(LOG), max_bytes=len(LOG)).outcome == "test_failed"
    with pytest.raises(rundiff.LogError, match="larger than the limit"):
        rundiff.parse(gzip.compress(LOG), max_bytes=len(LOG) - 1)


def test_a_long_log_is_cleaned_across_the_pieces_it_is_read_in():
    line = "\x1b[1mé😀\x1b[0m old\rnew\r\n"

    assert read(line * 150_000).text == b"\n" + b"new\n" * 150_000


def test_a_long_line_is_quoted_to_the_limit():
    finding = rundiff.compare(PASSING, failing("x" * 100_000)).findings[0]

    assert len(finding.evidence[0].text) == max(map(len, finding.excerpt.split("\n"))) == 2000
