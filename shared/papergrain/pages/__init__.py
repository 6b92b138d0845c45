"""Whole pages as their content over synthetic paper: small access copies, and a static viewer for them."""

from papergrain.pages.container import VERSION, Header, header
from papergrain.pages.packing import QUALITIES, Packed, pack, pack_checked, unpack, warm_up
from papergrain.pages.publishing import publish

__all__ = ["QUALITIES", "VERSION", "Header", "Packed", "header", "pack", "pack_checked", "publish", "unpack", "warm_up"]
