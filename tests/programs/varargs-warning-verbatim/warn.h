void warning(const char *format, ...);
