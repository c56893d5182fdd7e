"""The part of the kernel's V4L2 interface that we use. A test checks it against linux/videodev2.h."""

from ctypes import (
    Structure,
    Union,
    c_char,
    c_int32,
    c_int64,
    c_long,
    c_uint8,
    c_uint32,
    c_uint64,
    c_ulong,
    c_void_p,
    sizeof,
)
from typing import Any

CAP_VIDEO_CAPTURE, CAP_VIDEO_CAPTURE_MPLANE, CAP_STREAMING = 0x1, 0x1000, 0x4000000
BUF_TYPE_VIDEO_CAPTURE, BUF_TYPE_VIDEO_CAPTURE_MPLANE = 1, 9
BUF_FLAG_ERROR = 0x40
MEMORY_MMAP = 1
FRMSIZE_TYPE_DISCRETE = 1
QUANTIZATION_DEFAULT, QUANTIZATION_FULL_RANGE = 0, 1
COLORSPACE_JPEG = 7
CTRL_TYPE_INTEGER, CTRL_TYPE_BOOLEAN, CTRL_TYPE_MENU = 1, 2, 3
CTRL_TYPE_INTEGER64, CTRL_TYPE_INTEGER_MENU = 5, 9
CTRL_FLAG_DISABLED, CTRL_FLAG_READ_ONLY, CTRL_FLAG_WRITE_ONLY = 0x1, 0x4, 0x40
CTRL_FLAG_HAS_PAYLOAD, CTRL_FLAG_NEXT_CTRL = 0x100, 0x80000000
CID_AUTOGAIN, CID_EXPOSURE_AUTO, CID_EXPOSURE_ABSOLUTE = 0x980912, 0x9A0901, 0x9A0902
EXPOSURE_MANUAL = 1
MAX_PLANES = 8


def _struct(name: str, base: Any = Structure, packed: bool = False, /, **fields: Any) -> Any:
    """A field whose name starts with an underscore only fills space."""
    layout = {"_pack_": 1, "_layout_": "ms"} if packed else {}
    return type(name, (base,), {**layout, "_fields_": list(fields.items())})


def _u32(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), c_uint32)


Capability = _struct(
    "v4l2_capability",
    driver=c_char * 16,
    card=c_char * 32,
    bus_info=c_char * 32,
    **_u32("version capabilities device_caps"),
    _rest=c_uint32 * 3,
)
FormatEntry = _struct(
    "v4l2_fmtdesc", **_u32("index type flags"), _name=c_char * 32, pixelformat=c_uint32, _rest=c_uint32 * 4
)
_Sizes = _struct(
    "v4l2_frmsize_stepwise", **_u32("min_width max_width step_width min_height max_height step_height")
)
SizeEntry = _struct(
    "v4l2_frmsizeenum", **_u32("index pixel_format type"), stepwise=_Sizes, _rest=c_uint32 * 2
)
Fraction = _struct("v4l2_fract", **_u32("numerator denominator"))
IntervalEntry = _struct(
    "v4l2_frmivalenum",
    **_u32("index pixel_format width height type"),
    discrete=Fraction,  # or the shortest of a range
    _rest=c_uint32 * 6,
)
_OnePlane = _struct(
    "v4l2_pix_format",
    **_u32("width height pixelformat field bytesperline sizeimage colorspace"),
    _colour=c_uint32 * 3,
    **_u32("quantization xfer_func"),
)
_PlaneFormat = _struct("v4l2_plane_pix_format", **_u32("sizeimage bytesperline"), _rest=c_uint32 * 3)
_ManyPlanes = _struct(
    "v4l2_pix_format_mplane",
    **_u32("width height pixelformat field colorspace"),
    plane_fmt=_PlaneFormat * MAX_PLANES,
    _colour=c_uint8 * 3,
    quantization=c_uint8,
    _rest=c_uint8 * 8,
)
Format = _struct(
    "v4l2_format",
    type=c_uint32,
    fmt=_struct("", Union, pix=_OnePlane, pix_mp=_ManyPlanes, _size=c_char * 200, _alignment=c_void_p),
)
_Capture = _struct("v4l2_captureparm", _flags=c_uint32 * 2, timeperframe=Fraction, _rest=c_uint32 * 6)
Parameters = _struct(
    "v4l2_streamparm", type=c_uint32, parm=_struct("", Union, capture=_Capture, _size=c_char * 200)
)
BufferRequest = _struct("v4l2_requestbuffers", **_u32("count type memory"), _rest=c_uint32 * 2)
Plane = _struct(
    "v4l2_plane",
    **_u32("bytesused length"),
    m=_struct("", Union, mem_offset=c_uint32, _size=c_ulong),
    data_offset=c_uint32,
    _rest=c_uint32 * 11,
)
Buffer = _struct(
    "v4l2_buffer",
    **_u32("index type bytesused flags field"),
    timestamp=_struct("timeval", tv_sec=c_long, tv_usec=c_long),
    _timecode=c_uint32 * 4,
    **_u32("sequence memory"),
    m=_struct("", Union, offset=c_uint32, planes=c_void_p),
    length=c_uint32,
    _rest=c_uint32 * 2,
)
ControlEntry = _struct(
    "v4l2_query_ext_ctrl",
    **_u32("id type"),
    name=c_char * 32,
    minimum=c_int64,
    maximum=c_int64,
    step=c_uint64,
    default_value=c_int64,
    flags=c_uint32,
    _rest=c_uint32 * 39,
)
MenuEntry = _struct("v4l2_querymenu", **_u32("id index"), name=c_char * 32, _rest=c_uint32)
# A 32-bit control uses the low half of `value64`, on the little-endian machines that we run on.
ControlValue = _struct("v4l2_ext_control", Structure, True, id=c_uint32, _rest=c_uint32 * 2, value64=c_int64)
ControlValues = _struct("v4l2_ext_controls", **_u32("which count"), _rest=c_uint32 * 3, controls=c_void_p)


def _request(number: int, argument: Any, direction: int = 3) -> int:
    """A direction of 1 writes, 2 reads and 3 does both."""
    return direction << 30 | sizeof(argument) << 16 | ord("V") << 8 | number


QUERYCAP = _request(0, Capability, 2)
ENUM_FMT = _request(2, FormatEntry)
G_FMT = _request(4, Format)
S_FMT = _request(5, Format)
REQBUFS = _request(8, BufferRequest)
QUERYBUF = _request(9, Buffer)
QBUF = _request(15, Buffer)
DQBUF = _request(17, Buffer)
STREAMON = _request(18, c_int32, 1)
S_PARM = _request(22, Parameters)
QUERYMENU = _request(37, MenuEntry)
G_EXT_CTRLS = _request(71, ControlValues)
S_EXT_CTRLS = _request(72, ControlValues)
ENUM_FRAMESIZES = _request(74, SizeEntry)
ENUM_FRAMEINTERVALS = _request(75, IntervalEntry)
QUERY_EXT_CTRL = _request(103, ControlEntry)
