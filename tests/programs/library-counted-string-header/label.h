char *label_new(const char *text);
void label_free(char *label);
