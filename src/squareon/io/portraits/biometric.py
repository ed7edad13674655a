"""Extracts the face images of passport-chip DG2 files and of ISO/IEC and ANSI/NIST records."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from squareon.core.errors import ErrorCode, ImageTooLargeError, UnreadableImageError

MAX_BER_BYTES = 20_000_000  # a chip holds some tens of kilobytes
MAX_NIST_FIELDS = 1000

_BER_LENGTH = rb"(?:[\0-\x7f]|\x81.|\x82..|\x83...|\x84....)"
_SIGNATURES = re.compile(
    rb"(?P<dg2>\x75%b\x7f\x61)|(?P<iso39794>\x65%b\xa0.\x80\x01)"
    rb"|(?P<iso19794>FAC\x000[1-3]0\x00)|(?P<nist>1\.0*1:\d+\x1d1\.0*2:)"
    % (_BER_LENGTH, _BER_LENGTH),
    re.DOTALL,
)
# Only the fields on the way to the images, of ICAO Doc 9303-10 and ISO/IEC 39794-5.
_ASN1_SCHEMA = """
Portraits DEFINITIONS IMPLICIT TAGS ::= BEGIN
DataGroup2 ::= [APPLICATION 21] SEQUENCE {
    group [APPLICATION 97] SEQUENCE OF CHOICE { count INTEGER, template Template }, ... }
Template ::= [APPLICATION 96] SEQUENCE { header [1] SEQUENCE { ... }, data ANY, ... }
Iso19794Block ::= [APPLICATION 46] OCTET STRING
Iso39794Block ::= [APPLICATION 46] SEQUENCE { record [1] EXPLICIT FaceImageData }
FaceImageData ::= [APPLICATION 5] SEQUENCE {
    version [0] SEQUENCE { ... }, representations [1] SEQUENCE OF Representation, ... }
Representation ::= SEQUENCE {
    id [0] INTEGER,
    image [1] CHOICE {
        base [0] CHOICE { flat [0] SEQUENCE { data [0] OCTET STRING, ... }, ... }, ... },
    ... }
END
"""
_IMAGE_SIGNATURE = re.compile(rb"\xff\xd8\xff|\0\0\0\x0cjP  |\xff\x4f\xff\x51|\x89PNG")
_NIST_FIELD_TAG = re.compile(rb"\d{1,2}\.(\d{1,9}):")
_NIST_LENGTH_FIELD = re.compile(rb"\d{1,2}\.0*1:(\d{1,12})")
_NIST_BINARY_TYPES = range(3, 9)
_NIST_FACE_TYPE = 10
_NIST_CONTENT_LIST, _NIST_IMAGE_TYPE, _NIST_DATA = 3, 3, 999
_NIST_WIDTH, _NIST_HEIGHT, _NIST_COMPRESSION, _NIST_COLOR_SPACE = 6, 7, 11, 12
_NETPBM_SIGNATURES = {b"GRAY": b"P5", b"RGB": b"P6", b"SRGB": b"P6"}


def is_record(header: bytes) -> bool:
    return _SIGNATURES.match(header) is not None


def extract_images(content: bytes, max_count: int) -> list[bytes]:
    """Return the image files of the first `max_count` faces. Raises `UnreadableImageError`."""
    match = _SIGNATURES.match(content)
    parse = {
        "dg2": _parse_dg2,
        "iso19794": _parse_iso19794,
        "iso39794": _parse_iso39794,
        "nist": _parse_nist,
    }[str(match and match.lastgroup)]
    try:
        return list(itertools.islice(parse(content), max_count))
    except (ValueError, LookupError) as error:
        message = f"the biometric record is damaged or truncated: {error}"
        raise UnreadableImageError(message) from error


def _parse_dg2(content: bytes) -> Iterator[bytes]:
    for choice_name, template in _decode_ber("DataGroup2", content)["group"]:
        if choice_name == "template":
            block = bytes(template["data"])
            if block[0] & 0x20:  # the constructed form of the tag
                yield from _get_iso39794_images(_decode_ber("Iso39794Block", block)["record"])
            else:
                yield from _parse_iso19794(_decode_ber("Iso19794Block", block))


def _parse_iso39794(content: bytes) -> Iterator[bytes]:
    return _get_iso39794_images(_decode_ber("FaceImageData", content))


def _get_iso39794_images(record: Any) -> Iterator[bytes]:
    for representation in record["representations"]:
        match representation["image"]:
            case ("base", ("flat", block)):  # the alternatives are 3D shapes
                yield bytes(block["data"])


def _decode_ber(type_name: str, content: bytes) -> Any:
    if len(content) > MAX_BER_BYTES:
        raise ImageTooLargeError(f"the record is over the limit of {MAX_BER_BYTES // 10**6} MB")
    schema = _compile_schema()
    try:
        return schema.decode(type_name, content)
    except Exception as error:  # asn1tools lets built-in exceptions through, and quotes the data
        raise ValueError(f"invalid ASN.1 for {type_name}") from error


@functools.cache
def _compile_schema() -> Any:
    import asn1tools  # slow to import

    return asn1tools.compile_string(_ASN1_SCHEMA, "ber")


def _parse_iso19794(content: bytes) -> Iterator[bytes]:
    """A general header, then a length-prefixed block for each face, which ends in its image."""
    if not content.startswith(b"FAC\0"):
        raise ValueError("no ISO/IEC 19794-5 face record")
    is_2011_edition = content[4:7] == b"030"
    offset = 17 if is_2011_edition else 14
    for _ in range(int.from_bytes(content[12:14])):
        length = int.from_bytes(content[offset : offset + 4])
        block = content[offset : offset + length]
        if length < 32 or len(block) < length:
            raise ValueError(f"a face block of {length} bytes at offset {offset}")
        offset += length
        if not is_2011_edition:  # 20 bytes on the face, 8 for each landmark, 12 on the image
            yield block[32 + 8 * int.from_bytes(block[4:6]) :]
        else:
            match = _IMAGE_SIGNATURE.search(block, 32)
            yield block[match.start() :] if match else block


def _parse_nist(content: bytes) -> Iterator[bytes]:
    """The traditional encoding of ANSI/NIST-ITL: the first record lists the types of the rest."""
    fields, offset = _parse_nist_record(content, 0)
    for item in fields[_NIST_CONTENT_LIST].split(b"\x1e")[1:]:
        record_type = int(item.partition(b"\x1f")[0])
        if record_type in _NIST_BINARY_TYPES:
            offset += int.from_bytes(content[offset : offset + 4])
            continue
        fields, offset = _parse_nist_record(content, offset)
        # Type-10 records also hold scars, marks and tattoos.
        if record_type == _NIST_FACE_TYPE and fields[_NIST_IMAGE_TYPE].upper() == b"FACE":
            yield _get_nist_image(fields)


def _parse_nist_record(content: bytes, offset: int) -> tuple[dict[int, bytes], int]:
    """Return the fields, by number, of the tagged record at `offset`, and its end offset."""
    length = _NIST_LENGTH_FIELD.match(content, offset)
    if not length or not length.end() <= (end := offset + int(length[1])) <= len(content):
        raise ValueError(f"no complete record at offset {offset}")
    fields = {}
    for _ in range(MAX_NIST_FIELDS):
        if not (tag := _NIST_FIELD_TAG.match(content, offset, end)):
            break
        number = int(tag[1])
        separator = -1 if number == _NIST_DATA else content.find(b"\x1d", offset, end)
        offset = end if separator < 0 else separator + 1
        fields[number] = content[tag.end() : offset - 1]
    return fields, end


def _get_nist_image(fields: dict[int, bytes]) -> bytes:
    if fields.get(_NIST_COMPRESSION) != b"NONE":
        return fields[_NIST_DATA]
    if not (signature := _NETPBM_SIGNATURES.get(fields[_NIST_COLOR_SPACE])):
        message = "an uncompressed Type-10 image must be GRAY, RGB or SRGB"
        raise UnreadableImageError(message, ErrorCode.UNSUPPORTED_FORMAT)
    size = int(fields[_NIST_WIDTH]), int(fields[_NIST_HEIGHT])
    return b"%b %d %d 255\n%b" % (signature, *size, fields[_NIST_DATA])
