from nebula_review.engine.platforms.base import layout


class Layout(layout.FolderLayout):
    suffixes = (".service", ".timer")  # the reader finds drop-ins by itself
