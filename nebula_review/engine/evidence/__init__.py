"""Facts from the files of an app and its image. Nothing here runs them."""
