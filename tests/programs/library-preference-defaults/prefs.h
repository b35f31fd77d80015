struct prefs;

struct prefs *prefs_new(void);
int prefs_set(struct prefs *p, const char *key, const char *value);
void prefs_free(struct prefs *p);
