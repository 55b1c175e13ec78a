"""A window whose canvas is disabled as it takes the focus. It ends when stdin closes.

The canvas goes on saying that it has the focus, as any control seems to when it is disabled between
two readings.
"""

import sys
from typing import Any

import gi

gi.require_versions({"Atk": "1.0", "Gtk": "3.0"})
from gi.repository import Atk, GLib, Gtk


class StillFocused(Gtk.WidgetAccessible):  # type: ignore[misc]
    """What the canvas tells of itself."""

    def do_ref_state_set(self) -> Any:
        """Its states."""
        states = Gtk.WidgetAccessible.do_ref_state_set(self)
        if not self.get_widget().get_sensitive():
            states.add_state(Atk.StateType.FOCUSED)
        return states


class Pad(Gtk.DrawingArea):  # type: ignore[misc]
    """The canvas."""


Pad.set_accessible_type(StillFocused)
row, pad = Gtk.Box(homogeneous=True), Pad(can_focus=True)
pad.get_accessible().set_role(Atk.Role.CANVAS)
pad.get_accessible().set_name("Pad")
pad.connect("grab-focus", lambda _: GLib.idle_add(pad.set_sensitive, False))
row.add(Gtk.Button(label="First"))
row.add(pad)
Gtk.Window(title="Lab shy", child=row).show_all()
GLib.io_add_watch(sys.stdin, GLib.PRIORITY_DEFAULT, GLib.IO_HUP, Gtk.main_quit)
Gtk.main()
