"""Work that joins the catalog to another part: the engine, tables, photographs or XMP."""
