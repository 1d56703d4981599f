"""Networks, their loading and the decode loop. Nothing here sees a document or an offset."""
