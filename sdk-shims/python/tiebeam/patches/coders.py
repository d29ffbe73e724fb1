"""Makes the fields of a row exact, or an error.

Beam takes a TINYINT as unsigned, wraps an INT that is too large, makes such a FLOAT infinite, drops
the fraction of a number in an integer field, takes "false" as true and, before 2.79, rounds a
DECIMAL to 28 digits. Worker processes run this file by itself, so it imports nothing from the
package.
"""

import decimal
import math
from typing import Any

from apache_beam.coders import coder_impl, row_coder

_EXACTLY = decimal.Context(prec=decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_DIGITS = coder_impl.BigIntegerCoderImpl()
_FLOAT_OVERFLOW = 2.0**128 - 2.0**103


def _integer(value: Any, bound: int, name: str) -> int:
    if not -bound <= value < bound or value != int(value):
        raise ValueError(f"{value} does not fit a field of type {name}")
    return int(value)


class _TinyInt(coder_impl.ByteCoderImpl):
    def encode_to_stream(self, value: Any, out: Any, nested: bool) -> None:
        out.write_byte(_integer(value, 1 << 7, "TINYINT (int8)") & 0xFF)

    def decode_from_stream(self, stream: Any, nested: bool) -> int:
        return (int(stream.read_byte()) ^ 0x80) - 0x80


class _SmallInt(coder_impl.BigEndianShortCoderImpl):
    def encode_to_stream(self, value: Any, out: Any, nested: bool) -> None:
        out.write_bigendian_int16(_integer(value, 1 << 15, "SMALLINT (int16)"))


class _Int(coder_impl.VarInt32CoderImpl):
    def encode_to_stream(self, value: Any, out: Any, nested: bool) -> None:
        out.write_var_int32(_integer(value, 1 << 31, "INT (int32)"))


class _BigInt(coder_impl.VarIntCoderImpl):
    def encode_to_stream(self, value: Any, out: Any, nested: bool) -> None:
        out.write_var_int64(
            value if type(value) is int else _integer(value, 1 << 63, "BIGINT (int)")
        )


class _Boolean(coder_impl.BooleanCoderImpl):
    def encode_to_stream(self, value: Any, out: Any, nested: bool) -> None:
        if value and isinstance(value, str):
            raise ValueError("a string does not fit a field of type BOOLEAN (bool)")
        out.write_byte(1 if value else 0)


class _BigIntCoder(row_coder.VarIntCoder):
    def _create_impl(self) -> _BigInt:
        return _BigInt()


class _BooleanCoder(row_coder.BooleanCoder):
    def _create_impl(self) -> _Boolean:
        return _Boolean()


class _Float(coder_impl.SinglePrecisionFloatCoderImpl):
    def encode_to_stream(self, value: Any, out: Any, nested: bool) -> None:
        if _FLOAT_OVERFLOW <= abs(float(value)) < math.inf:
            raise ValueError(f"{value} does not fit a field of type FLOAT (float32)")
        out.write_bigendian_float(value)


class _Decimal(coder_impl.DecimalCoderImpl):
    def encode_to_stream(self, value: decimal.Decimal, out: Any, nested: bool) -> None:
        exponent = value.as_tuple().exponent
        if not isinstance(exponent, int):
            raise ValueError(
                f"{value} does not fit a field of type DECIMAL, which is always finite"
            )
        # Java's runners cannot read a negative scale as Python writes it.
        scale = max(-exponent, 0)
        out.write_var_int64(scale)
        _DIGITS.encode_to_stream(int(value.scaleb(scale, _EXACTLY)), out, nested)

    def decode_from_stream(self, stream: Any, nested: bool) -> decimal.Decimal:
        scale = stream.read_var_int32()
        return decimal.Decimal(_DIGITS.decode_from_stream(stream, nested)).scaleb(-scale, _EXACTLY)


def apply() -> None:
    # These two also serve outside rows, where they stay as they are.
    row_coder.VarIntCoder, row_coder.BooleanCoder = _BigIntCoder, _BooleanCoder
    for coder, exact in (
        (row_coder.ByteCoder, _TinyInt),
        (row_coder.BigEndianShortCoder, _SmallInt),
        (row_coder.VarInt32Coder, _Int),
        (row_coder.SinglePrecisionFloatCoder, _Float),
        (row_coder.DecimalCoder, _Decimal),
    ):
        coder._create_impl = lambda _coder, exact=exact: exact()
