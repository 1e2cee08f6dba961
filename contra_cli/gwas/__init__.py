"""The method, as plain functions of typed records. Folders are named for whose traits they may see."""
