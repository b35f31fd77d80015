enum severity { SEV_NOTE, SEV_ERROR, SEV_FATAL };

void report(enum severity level, const char *format, ...);
