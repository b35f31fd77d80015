struct listener {
    void (*notify)(struct listener *self, int event);
    int delivered;
};

extern struct listener *subscriber;
void publish(int event);
