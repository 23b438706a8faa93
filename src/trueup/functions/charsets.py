"""The character sets that the peers know, under their IANA names and aliases."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from trueup.functions.declare import Refusal
from trueup.hcl.evaluation.scope import FunctionError
from trueup.values.quoting import quoted

_NAMES = {
    "utf-8": "utf-8 csutf8",
    "utf-16": "utf-16 csutf16",
    "utf-16-be": "utf-16be csutf16be",
    "utf-16-le": "utf-16le csutf16le",
    "ascii": "us-ascii us iso646-us iso-ir-6 ansi_x3.4-1968 ansi_x3.4-1986"
    " iso_646.irv:1991 ibm367 cp367 csascii",
    "iso8859-1": "iso-8859-1 iso_8859-1 iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 csisolatin1",
    "iso8859-2": "iso-8859-2 iso_8859-2 iso_8859-2:1987 iso-ir-101 latin2 l2 csisolatin2",
    "iso8859-3": "iso-8859-3 iso_8859-3 iso_8859-3:1988 iso-ir-109 latin3 l3 csisolatin3",
    "iso8859-4": "iso-8859-4 iso_8859-4 iso_8859-4:1988 iso-ir-110 latin4 l4 csisolatin4",
    "iso8859-5": "iso-8859-5 iso_8859-5 iso_8859-5:1988 iso-ir-144 cyrillic csisolatincyrillic",
    "iso8859-6": "iso-8859-6 iso_8859-6 iso_8859-6:1987 iso-ir-127 ecma-114 asmo-708 arabic csisolatinarabic",
    "iso8859-7": "iso-8859-7 iso_8859-7 iso_8859-7:1987 iso-ir-126"
    " elot_928 ecma-118 greek greek8 csisolatingreek",
    "iso8859-8": "iso-8859-8 iso_8859-8 iso_8859-8:1988 iso-8859-8-i iso-ir-138 hebrew csisolatinhebrew",
    "iso8859-9": "iso-8859-9 iso_8859-9 iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5",
    "iso8859-10": "iso-8859-10 iso_8859-10:1992 iso-ir-157 latin6 l6 csisolatin6",
    "iso8859-13": "iso-8859-13 csiso885913",
    "iso8859-14": "iso-8859-14 iso_8859-14 iso_8859-14:1998 iso-ir-199 latin8 l8 iso-celtic csiso885914",
    "iso8859-15": "iso-8859-15 iso_8859-15 latin-9 csiso885915",
    "iso8859-16": "iso-8859-16 iso_8859-16 iso_8859-16:2001 iso-ir-226 latin10 l10 csiso885916",
    **{f"cp{page}": f"windows-{page} cswindows{page}" for page in (874, *range(1250, 1259))},
    **{f"cp{page}": f"ibm{page} cp{page} {page}" for page in (437, 850, 852, 855, 860, 862, 863, 865, 866)},
    "cp037": "ibm037 cp037 ebcdic-cp-us ebcdic-cp-ca ebcdic-cp-wt ebcdic-cp-nl csibm037",
    "cp858": "ibm00858 ccsid00858 cp00858 csibm00858",
    "cp1140": "ibm01140 ccsid01140 cp01140 csibm01140",
    "koi8-r": "koi8-r cskoi8r",
    "koi8-u": "koi8-u cskoi8u",
    "mac-roman": "macintosh mac csmacintosh",
    "cp932": "shift_jis ms_kanji csshiftjis",
    "euc-jp": "euc-jp cseucpkdfmtjapanese",
    "iso2022-jp": "iso-2022-jp csiso2022jp",
    "cp949": "euc-kr cseuckr",
    "gbk": "gbk cp936 ms936 windows-936 csgbk",
    "gb18030": "gb18030 csgb18030",
    "hz": "hz-gb-2312",
    "cp950": "big5 csbig5",
}
_CODECS = {name: codec for codec, names in _NAMES.items() for name in names.split()}


def _codec(charset: str) -> str:
    codec = _CODECS.get(charset.strip().lower())
    if codec is None:
        raise Refusal("not a supported IANA encoding name or alias", 1, quoted(charset))
    return codec


def encode_text(text: str, charset: str) -> bytes:
    codec = _codec(charset)
    try:
        return BOM_UTF16_BE + text.encode("utf-16-be") if codec == "utf-16" else text.encode(codec)
    except UnicodeEncodeError:
        raise FunctionError("the string has characters that this encoding cannot represent", 0) from None


def decode_text(data: bytes, charset: str) -> str:
    codec = _codec(charset)
    if codec == "utf-16" and not data.startswith((BOM_UTF16_BE, BOM_UTF16_LE)):
        codec = "utf-16-be"
    text = data.decode(codec, errors="replace")
    if "\ufffd" in text:
        raise FunctionError("the bytes are not valid in this encoding", 0)
    return text
