"""One spelling for equal JSON values."""

from json.encoder import encode_basestring_ascii as quote


def canonical(value: object) -> str:
    """Key order is free, array order counts, `1.0` is `1`, and `true` is not `1`."""
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, dict):
        return "{%s}" % ",".join([f"{quote(key)}:{canonical(value[key])}" for key in sorted(value)])  # noqa: UP031
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(canonical, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "null" if value is None else repr(value).lower()
