"""From a folder of photographs to faces. Needs the `photos` extra; `decoding` needs only Pillow and pillow-heif."""
