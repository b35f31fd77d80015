struct catalog {
    const char *code, *greeting;
};

extern const struct catalog *active_catalog;
void catalog_select(const char *code);
