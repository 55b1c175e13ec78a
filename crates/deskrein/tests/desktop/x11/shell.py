"""An app with a tray icon (`tray`), or one that sends notifications (`notify`).

It prints `ready`, and then a line for each thing that is done to it.
"""

import sys
from typing import Any

NOTIFICATIONS = "org.freedesktop.Notifications"


def say(*words: object) -> None:
    """Prints one line."""
    print(*words, flush=True)


def tray() -> None:
    """Shows a Qt tray icon."""
    from PyQt5 import QtWidgets

    app = QtWidgets.QApplication(["Syncer"])
    menu = QtWidgets.QMenu()
    menu.addAction("&Pause…")
    menu.addMenu("Speed").addAction("Fast", lambda: say("Fast"))
    menu.addSeparator()
    metered = menu.addAction("Metered")
    metered.setCheckable(True)
    metered.setChecked(True)
    menu.addAction("Log in", lambda: say("Log in")).setEnabled(False)
    menu.addAction("Hidden").setVisible(False)
    icon = QtWidgets.QSystemTrayIcon(app.style().standardIcon(QtWidgets.QStyle.SP_DirIcon))
    icon.setContextMenu(menu)
    icon.show()
    say("ready")
    app.exec_()


def notify() -> None:
    """Sends two notifications that stay, once a server is there."""
    from gi.repository import Gio, GLib

    bus, titles = Gio.bus_get_sync(Gio.BusType.SESSION), {}
    path = "/org/freedesktop/Notifications"

    def send(*_: object) -> None:
        for title, body, actions in (
            ("New mail", 'From "Ada"', ["default", "Read", "later", "Later"]),
            ("New backup", "Disk is full", []),
        ):
            values = GLib.Variant("(susssasa{sv}i)", ("Lab", 0, "", title, body, actions, {}, 0))
            sent = bus.call_sync(NOTIFICATIONS, path, NOTIFICATIONS, "Notify", values, None, 0, -1)
            titles[sent[0]] = title
        say("ready")

    def tell(*args: Any) -> None:
        member, (number, detail) = args[4], args[5].unpack()
        say(member, titles[number], detail)

    bus.signal_subscribe(None, NOTIFICATIONS, None, path, None, 0, tell)
    Gio.bus_watch_name_on_connection(bus, NOTIFICATIONS, 0, send, None)
    GLib.MainLoop().run()


{"tray": tray, "notify": notify}[sys.argv[1]]()
