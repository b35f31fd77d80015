/* Returns an escaped copy that the caller frees, or NULL. */
char *quote_text(const char *text);
