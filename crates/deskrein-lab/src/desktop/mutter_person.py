"""The person at the lab's mutter. It runs in the desktop's folder until the desktop ends.

It gives the seat a keyboard, and answers each consent dialog of the portal as the file `answer`
says: `share` (also with no such file), `view` without remote interaction, `cancel`, or `wait`. Each
answer is added to the file `answered`.

It also stands in for GNOME Shell behind the GlobalShortcuts portal. Over the session bus, `Keys`
presses a chord of the kernel's key codes, and `Shortcut` tells that the bound keys were pressed.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gi.repository import Gio, GLib

Node = tuple[str, str]

MUTTER = "org.gnome.Mutter.RemoteDesktop"
PORTAL = "/org/freedesktop/portal/desktop"
SHORTCUTS = "org.freedesktop.impl.portal.GlobalShortcuts"
GNOME = "org.freedesktop.impl.portal.desktop.gnome"
ACCESSIBLE = "org.a11y.atspi.Accessible"
DAEMON = ("org.freedesktop.DBus", "/org/freedesktop/DBus")
SHIFT = 42
CHECKED = 1 << 4

INTERFACES = f"""<node>
<interface name="lab.Person">
  <method name="Keys"><arg type="au"/></method>
  <method name="Shortcut"/>
</interface>
<interface name="{SHORTCUTS}">
  <method name="CreateSession">
    <arg type="o"/><arg type="o"/><arg type="s"/><arg type="a{{sv}}"/>
    <arg type="u" direction="out"/><arg type="a{{sv}}" direction="out"/>
  </method>
  <method name="BindShortcuts">
    <arg type="o"/><arg type="o"/><arg type="a(sa{{sv}})"/><arg type="s"/><arg type="a{{sv}}"/>
    <arg type="u" direction="out"/><arg type="a{{sv}}" direction="out"/>
  </method>
</interface>
</node>"""


def call(bus: Any, node: Node, member: str, signature: str = "", *arguments: object) -> Any:
    """The first value that a method gives."""
    interface, _, name = member.rpartition(".")
    body = GLib.Variant(f"({signature})", arguments)
    reply = bus.call_sync(*node, interface, name, body, None, Gio.DBusCallFlags.NONE, 20_000)
    return next(iter(reply.unpack()), None)


class Person:
    """See above."""

    def __init__(self) -> None:
        self.bus = Gio.bus_get_sync(Gio.BusType.SESSION)
        address = call(self.bus, ("org.a11y.Bus", "/org/a11y/bus"), "org.a11y.Bus.GetAddress")
        # GNOME's session does this for XWayland, and Qt 5 looks nowhere else there.
        announce = ["xprop", "-root", "-format", "AT_SPI_BUS", "8s", "-set", "AT_SPI_BUS", address]
        subprocess.run(announce, check=True)
        flags = Gio.DBusConnectionFlags
        self.trees = Gio.DBusConnection.new_for_address_sync(
            address, flags.AUTHENTICATION_CLIENT | flags.MESSAGE_BUS_CONNECTION
        )
        desktop = (MUTTER, "/org/gnome/Mutter/RemoteDesktop")
        self.devices = (MUTTER, call(self.bus, desktop, f"{MUTTER}.CreateSession"))
        call(self.bus, self.devices, f"{MUTTER}.Session.Start")
        self.press([SHIFT])
        self.portal: Node | None = None
        self.done: set[Node] = set()
        self.bound: list[tuple[str, str]] = []
        for interface in Gio.DBusNodeInfo.new_for_xml(INTERFACES).interfaces:
            self.bus.register_object(PORTAL, interface, self.obey)
        # Newer portals quit unless somebody has the second name.
        for name in ("impl.portal.desktop.lab", "portal.Documents"):
            request = "org.freedesktop.DBus.RequestName"
            call(self.bus, DAEMON, request, "su", f"org.freedesktop.{name}", 0)

    def press(self, codes: list[int]) -> None:
        """Presses keys together."""
        for down, order in ((True, codes), (False, codes[::-1])):
            for code in order:
                member = f"{MUTTER}.Session.NotifyKeyboardKeycode"
                call(self.bus, self.devices, member, "ub", code, down)

    def obey(self, *message: Any) -> None:
        """Runs a method that was called over the bus."""
        *_, member, body, invocation = message
        arguments, answer = body.unpack(), GLib.Variant("(ua{sv})", (0, {}))
        if member == "Keys":
            self.press(arguments[0])
        elif member == "BindShortcuts":
            self.bound += [(arguments[1], name) for name, _ in arguments[2]]
            Path("bound").write_text(str(arguments[2]))
        elif member == "Shortcut":
            pressed = GLib.Variant("(osta{sv})", (*self.bound[-1], 0, {}))
            self.bus.emit_signal(None, PORTAL, SHORTCUTS, "Activated", pressed)
        invocation.return_value(answer if member in ("CreateSession", "BindShortcuts") else None)

    def children(self, node: Node) -> list[Node]:
        """Those of an accessible object."""
        return list(call(self.trees, node, f"{ACCESSIBLE}.GetChildren"))

    def walk(self, node: Node) -> Iterator[tuple[str, str, Node]]:
        """The role and name of all beneath an accessible object."""
        for child in self.children(node):
            get = "org.freedesktop.DBus.Properties.Get"
            name = call(self.trees, child, get, "ss", ACCESSIBLE, "Name")
            yield call(self.trees, child, f"{ACCESSIBLE}.GetRoleName"), name, child
            yield from self.walk(child)

    def dialogs(self) -> list[Node]:
        """The portal's windows that have had no answer."""
        if self.portal is None:
            whose = "org.freedesktop.DBus.GetConnectionUnixProcessID"
            pid = call(self.bus, DAEMON, whose, "s", GNOME)
            apps = self.children(("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root"))
            own = (app for app in apps if call(self.trees, DAEMON, whose, "s", app[0]) == pid)
            self.portal = next(own, None)
        return (
            [it for it in self.children(self.portal) if it not in self.done] if self.portal else []
        )

    def answer(self, dialog: Node, answer: str) -> None:
        """Operates a dialog, unless it is not ready yet."""
        parts = list(self.walk(dialog))
        label = "Cancel" if answer == "cancel" else "Share"
        buttons = [it for role, name, it in parts if "button" in role and label in name]
        if not buttons:
            return
        named = [(role, it) for role, name, it in parts if "interaction" in name.lower()]
        switches = [it for role, it in named if role in ("switch", "check box")]
        for switch in switches[-1:] if answer == "share" else []:
            if not call(self.trees, switch, f"{ACCESSIBLE}.GetState")[0] & CHECKED:
                # It takes its time to slide over.
                if switch not in self.done:
                    self.operate(switch)
                return
        self.done.add(dialog)
        with Path("answered").open("a") as log:
            print(answer, file=log)
        self.operate(buttons[0])

    def operate(self, control: Node) -> None:
        """Presses a button or throws a switch."""
        call(self.trees, control, "org.a11y.atspi.Action.DoAction", "i", 0)
        self.done.add(control)

    def look(self) -> bool:
        """Answers what is asked."""
        told = Path("answer")
        answer = told.read_text() if told.exists() else "share"
        try:
            for dialog in self.dialogs() if answer in ("share", "view", "cancel") else []:
                self.answer(dialog, answer)
        except GLib.Error:
            pass  # The portal has not started, or a dialog has closed.
        return True


if __name__ == "__main__":
    GLib.timeout_add(100, Person().look)
    Path("seated").touch()
    GLib.MainLoop().run()
