"""Picture files of many kinds, sound and flawed. `SAMPLES` maps a name to the file's content."""

import io
import itertools
import struct
import zlib

import cv2
import imagecodecs
import numpy as np
from PIL import Image

HEIGHT, WIDTH = 19, 26


def noise(channels, bits=8):
    random = np.random.default_rng(channels)
    values = random.integers(2**bits, size=(HEIGHT, WIDTH, channels))
    return values.astype(np.uint8 if bits <= 8 else np.uint16)


def pillow(kind, mode="RGB", **options):
    image = Image.fromarray(noise(4))
    image = image.convert(mode) if "A" in mode else image.convert("RGB").convert(mode)
    if options.get("save_all"):
        options["append_images"] = [image.rotate(180)]
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def opencv(suffix, values, *options):
    return cv2.imencode(suffix, values, options)[1].tobytes()


def exif(orientation, order="<", kind=3, before=b"", after=b"", count=None):
    value = struct.pack(order + ("I" if kind == 4 else "H2x"), orientation)
    tags = before + struct.pack(order + "HHI", 274, kind, 1) + value + after
    start = b"II*\0" if order == "<" else b"MM\0*"
    return start + struct.pack(order + "IH", 8, count or len(tags) // 12) + tags + bytes(4)


def packed(values, bits):
    """Rows of bytes, with the most significant bits first."""
    rows = values.reshape(len(values), -1)
    digits = rows[..., None] >> np.arange(bits)[::-1] & 1
    return np.packbits(digits.reshape(len(rows), -1).astype(np.uint8), axis=1)


def chunk(kind, body, checksum=None):
    checksum = zlib.crc32(kind + body) if checksum is None else checksum
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", checksum)


def png(color_type=2, bits=8, before=b"", after=b"", interlaced=False, colors=None, rows=None):
    values = noise({0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[color_type], bits)[:rows]
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    parts = [values[y::down, x::across] for y, down, x, across in [*passes, (1, 2, 0, 1)]]
    lines = [row for part in (parts if interlaced else [values]) for row in packed(part, bits)]
    header = struct.pack(">IIBBxxB", WIDTH, HEIGHT, bits, color_type, interlaced)
    if color_type == 3:
        before = chunk(b"PLTE", noise(3).tobytes()[: 3 * (colors or 2**bits)]) + before
    data = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in lines)))
    start = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header)
    return start + before + data + after + chunk(b"IEND", b"")


def pngs():
    depths = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
    for color_type, all_bits in depths.items():
        for bits, interlaced in itertools.product(all_bits, (False, True)):
            name = f"type {color_type} of {bits} bits{' interlaced' * interlaced}"
            yield name, png(color_type, bits, interlaced=interlaced)
    yield "clear grey", png(0, 4, chunk(b"tRNS", b"\0\3"))
    for bits in (8, 16):
        first = noise(3, bits)[0, 0].astype(">u2").tobytes()
        yield f"clear colour of {bits} bits", png(2, bits, chunk(b"tRNS", first))
    yield "clear palette", png(3, 4, chunk(b"tRNS", bytes(range(0, 200, 20))))
    yield "short palette", png(3, 4, colors=9)
    for gamma in (45455, 100000, 220000, 0):
        yield f"gamma {gamma}", png(before=chunk(b"gAMA", struct.pack(">I", gamma)))
    for color_type, bits in [(0, 8), (2, 8), (6, 8), (2, 16)]:
        yield f"sRGB type {color_type} of {bits} bits", png(color_type, bits, chunk(b"sRGB", b"\0"))
    yield "sRGB palette", png(3)[:33] + chunk(b"sRGB", b"\0") + png(3)[33:]
    yield "late gamma", png(after=chunk(b"sRGB", b"\0"))
    primaries = struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
    yield "primaries", png(before=chunk(b"cHRM", primaries))
    yield "long text", png(before=chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(3_000_000))))
    for kind in (b"iCCP", b"zTXt", b"iTXt", b"pHYs", b"sRGB", b"gAMA", b"tRNS", b"eXIf", b"teSt"):
        yield f"broken {kind.decode()}", png(before=chunk(kind, b"x\0\7"))
    yield "wrong checksum of text", png(before=chunk(b"tEXt", b"a\0b", 1))
    yield "wrong checksum of pixels", png()[:-16] + bytes(4) + png()[-12:]
    yield "turned", png(before=chunk(b"eXIf", exif(6)))
    yield "turned late", png(after=chunk(b"eXIf", exif(8, ">")))
    yield "junk at the end", png() + b"junk" * 9
    yield "without its end", png()[:-12]
    yield "cut", png()[:700]
    yield "too few rows", png(rows=9)
    yield "no pixels", png()[:33] + png()[-12:]
    yield "animated", pillow("PNG", save_all=True)
    yield "animated with a cover", pillow("PNG", save_all=True, default_image=True)
    yield "animated with alpha", pillow("PNG", "RGBA", save_all=True)


def jpegs():
    def segment(kind, body):
        return bytes([255, kind]) + struct.pack(">H", len(body) + 2) + body

    def having(*segments):
        return plain[:20] + b"".join(segments) + plain[20:]

    def tagged(tags):
        return segment(0xE1, b"Exif\0\0" + tags)

    plain, progressive = pillow("JPEG"), pillow("JPEG", progressive=True)
    for mode in ("L", "RGB", "CMYK"):
        yield mode, pillow("JPEG", mode)
    for sampling in (0x411111, 0x221111, 0x211111, 0x121111, 0x111111):
        option = cv2.IMWRITE_JPEG_SAMPLING_FACTOR
        yield f"sampling {sampling:x}", opencv(".jpg", noise(3), option, sampling)
    yield "progressive", progressive
    yield "restarts", opencv(".jpg", noise(3), cv2.IMWRITE_JPEG_RST_INTERVAL, 1)
    yield "YCCK", imagecodecs.jpeg8_encode(noise(4), colorspace="CMYK", outcolorspace="YCCK")
    yield "no YCbCr", imagecodecs.jpeg8_encode(noise(3), colorspace="RGB", outcolorspace="RGB")
    yield "12 bits", imagecodecs.jpeg8_encode(noise(3, 12), bitspersample=12)
    yield "lossless", imagecodecs.jpeg8_encode(noise(1), lossless=True)
    yield "two pictures", pillow("MPO", save_all=True)
    yield "without its end", plain[:-2]
    yield "with half its end", plain[:-1]
    yield "progressive without its end", progressive[:-2]
    yield "cut", plain[:-150]
    yield "progressive cut", progressive[:-20]
    yield "cut in the header", plain[:300]
    yield "junk at the end", plain + b"junk\xff" * 9
    yield "junk at the start", b"junk" + plain
    yield "junk between segments", having(b"junk\xff\0\xff\xff")
    yield "junk among the pixels", plain[:-99] + bytes(20) + plain[-79:]
    yield "short JFIF", plain[:2] + segment(0xE0, b"JFIF\0") + plain[20:]
    yield "broken profile", having(segment(0xE2, b"ICC_PROFILE\0"))
    yield "broken index", having(segment(0xE2, b"MPF\0junk"))
    yield "broken Photoshop", having(segment(0xED, b"Photoshop 3.0\08BIM\3\xed\0\0\0\0\0\1x"))
    yield "broken Adobe", having(segment(0xEE, b"Adobe"))
    for orientation, order in itertools.product(range(10), "<>"):
        yield f"orientation {order}{orientation}", having(tagged(exif(orientation, order)))
    xmp = segment(0xE1, b'http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation="6"/>')
    yield "turned only by XMP", having(xmp)
    yield "turned after XMP", having(xmp, tagged(exif(8)))
    yield "turned twice", having(tagged(exif(8)), tagged(exif(3)))
    yield "orientation as a long", having(tagged(exif(6, kind=4)))
    yield "orientation as text", having(tagged(exif(6, kind=2)))
    yield "mistyped tag", having(tagged(exif(6, after=struct.pack("<HHI4s", 282, 2, 3, b"72"))))
    lost = struct.pack("<HHII", 37500, 7, 99, 9999)
    yield "lost tag before", having(tagged(exif(6, before=lost)))
    yield "lost tag after", having(tagged(exif(6, after=lost)))
    yield "too few tags", having(tagged(exif(6, count=40)))
    yield "junk for tags", having(tagged(b"junk" * 9))
    yield "thumbnail", having(tagged(exif(1) + pillow("JPEG", "L")))


def pnms():
    size = b"%d %d" % (WIDTH, HEIGHT)
    for (kind, channels), top in itertools.product([(2, 1), (3, 3)], [1, 20, 255, 1000, 65535]):
        values = (noise(channels, 16).astype(int) % (top + 1)).astype(">u2" if top > 255 else "u1")
        text = " ".join(map(str, values.ravel())).encode() + b"\n"
        yield f"P{kind} to {top}", b"P%d\n%b\n%d\n" % (kind, size, top) + text
        yield f"P{kind + 3} to {top}", b"P%d %b %d\n" % (kind + 3, size, top) + values.tobytes()
    yield "P1", b"P1\n%b\n" % size + (noise(1, 1) + 48).tobytes() + b"\n"
    yield "P4", b"P4\n%b\n" % size + packed(noise(1, 1), 1).tobytes()
    yield "comments", b"P5\n# 7 by me\n%b # 8\n#\n255\n" % size + noise(1).tobytes()
    yield "CRLF", b"P5\r\n%b\r\n255\r\n" % size + noise(1).tobytes()
    yield "above its top", b"P2 2 1 9 3 12\n"
    yield "negative", b"P2 2 1 9 3 -2\n"
    yield "cut", pillow("PPM")[:-9]
    yield "cut text", b"P2 2 2 9 1 2 3\n"
    yield "huge", b"P5 99999 99999 255\n"
    kinds = [(1, b"GRAYSCALE"), (3, b"RGB")]
    for (depth, kind), bits in itertools.product(kinds, (4, 8, 16)):
        header = b"P7\nWIDTH %d\nHEIGHT %d\nDEPTH %d\nMAXVAL %d\nTUPLTYPE %b\nENDHDR\n"
        header %= WIDTH, HEIGHT, depth, 2**bits - 1, kind
        values = noise(depth, bits).astype(">u2" if bits > 8 else "u1")
        yield f"PAM of {depth} by {bits} bits", header + values.tobytes()
    for (kind, depth), scale in itertools.product([(b"f", 1), (b"F", 3)], (-1, 1, -2)):
        values = (noise(depth, 16) / 200 - 20).astype("<f4" if scale < 0 else ">f4")
        header = b"P%b\n%b\n%.1f\n" % (kind, size, scale)
        yield f"PFM of {depth} by {scale}", header + values.tobytes()


def tiff(values, **options):
    options.setdefault("photometric", "rgb" if values.shape[2] > 2 else "minisblack")
    return imagecodecs.tiff_encode(values.squeeze(), **options)


def tiffs():
    for dtype, channels in itertools.product(
        ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"], (1, 3)
    ):
        values = noise(channels, 8 if dtype in ("u1", "i1", "f2") else 16).astype(dtype)
        yield f"{channels} of {dtype}", tiff(values, compression="lzw")
    for bits in (8, 16):
        for alpha, channels in itertools.product((0, 1, 2), (2, 4)):
            values = noise(channels, bits)
            yield f"alpha {alpha} of {channels} by {bits}", tiff(values, extrasample=alpha)
        planes = noise(3, bits).transpose(2, 0, 1).copy()
        yield f"planes of {bits}", tiff(planes, planarconfig="separate")
        yield f"white is 0 of {bits}", tiff(noise(1, bits), photometric="miniswhite")
        yield f"tiles of {bits}", tiff(noise(3, bits), tile=(16, 16), compression="deflate")
        yield f"big-endian of {bits}", tiff(noise(3, bits), byteorder=">", rowsperstrip=4)
    yield "BigTIFF", tiff(noise(3), bigtiff=True)
    yield "12 bits", tiff(noise(1, 12), bitspersample=12)
    for mode in ("1", "P", "CMYK", "YCbCr", "LAB"):
        yield mode, pillow("TIFF", mode)
    for compression in ("jpeg", "packbits", "tiff_lzw"):
        yield compression, pillow("TIFF", compression=compression)
    yield "fax", pillow("TIFF", "1", compression="group4")
    yield "pages", pillow("TIFF", save_all=True)
    for orientation in range(1, 9):
        yield f"orientation {orientation}", pillow("TIFF", tiffinfo={274: orientation})
    yield "cut", pillow("TIFF")[:-400]


def bmp(bits, rows, compression=0, table=b"", height=HEIGHT, extra=b""):
    if not isinstance(rows, bytes):
        rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)]).tobytes()
    header = struct.pack("<IiiHHI20x", 40 + len(extra), WIDTH, height, 1, bits, compression)
    start = 54 + len(extra + table)
    return b"BM" + struct.pack("<I4xI", start + len(rows), start) + header + extra + table + rows


def bmps():
    palette = noise(4).tobytes()
    for bits in (1, 4, 8):
        yield f"{bits} bits", bmp(bits, packed(noise(1, bits), bits), table=palette[: 4 << bits])
    for bits in (16, 24, 32):
        yield f"{bits} bits", bmp(bits, packed(noise(bits // 8), 8))
    yield "top down", bmp(24, packed(noise(3), 8), height=-HEIGHT)
    for name, masks in {"555": (0x7C00, 0x3E0, 31), "565": (0xF800, 0x7E0, 31)}.items():
        yield name, bmp(16, packed(noise(2), 8), 3, struct.pack("<3I", *masks))
    masks = struct.pack("<4I52x", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    yield "alpha", bmp(32, packed(noise(4), 8), 3, extra=masks)
    runs = b"".join(bytes([20, 7 * y, 6, y, 0, 0]) for y in range(HEIGHT))
    for bits, compression in [(8, 1), (4, 2)]:
        yield f"runs of {bits} bits", bmp(bits, runs + b"\0\1", compression, palette[: 4 << bits])
    yield "runs that end early", bmp(8, runs[:60] + b"\0\1", 1, palette[:1024])
    for mode in ("1", "L"):
        yield mode, pillow("BMP", mode)
    yield "cut", pillow("BMP")[:-200]


def others():
    for mode in ("RGB", "RGBA"):
        yield f"webp {mode}", pillow("WEBP", mode)
        yield f"webp lossless {mode}", pillow("WEBP", mode, lossless=True)
        yield f"webp animated {mode}", pillow("WEBP", mode, save_all=True)
    yield "webp turned", pillow("WEBP", exif=exif(6))
    yield "webp cut", pillow("WEBP")[:-50]
    for mode in ("P", "L"):
        yield f"gif {mode}", pillow("GIF", mode)
    yield "gif clear", pillow("GIF", "P", transparency=158, background=20, optimize=False)
    yield "gif on a larger canvas", b"GIF89a\x28\0\x1e\0" + pillow("GIF", "P")[10:]
    yield "gif animated", pillow("GIF", "P", save_all=True)
    yield "gif cut", pillow("GIF", "P")[:-150]
    for channels, bits in itertools.product((1, 2, 3, 4), (8, 12, 16)):
        content = imagecodecs.jpeg2k_encode(noise(channels, bits), bitspersample=bits, planar=False)
        yield f"jp2 {channels} of {bits} bits", content
    yield "jp2 stream", pillow("JPEG2000", no_jp2=True)
    yield "jp2 lossy", opencv(".jp2", np.tile(noise(3), (2, 2, 1)))
    yield "jp2 signed", imagecodecs.jpeg2k_encode(noise(1, 16).astype("i2"))
    yield "jp2 cut", pillow("JPEG2000")[:-200]
    for channels, bits in [(1, 8), (3, 8), (4, 8), (1, 10), (3, 10), (3, 12)]:
        options = cv2.IMWRITE_AVIF_DEPTH, bits, cv2.IMWRITE_AVIF_SPEED, 10
        yield f"avif {channels} of {bits} bits", opencv(".avif", noise(channels, bits), *options)
    for channels in (1, 3):
        yield f"ras {channels}", opencv(".ras", noise(channels))
    for compression in (0, 1):
        options = cv2.IMWRITE_HDR_COMPRESSION, compression
        yield f"hdr {compression}", opencv(".hdr", noise(3) / np.float32(200), *options)


KINDS = {"png ": pngs, "jpeg ": jpegs, "pnm ": pnms, "tiff ": tiffs, "bmp ": bmps, "": others}
SAMPLES = {kind + name: bytes(content) for kind, make in KINDS.items() for name, content in make()}
