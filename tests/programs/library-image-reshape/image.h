struct image {
    unsigned char *pixels, *mask;
    unsigned side;
};

void image_init(struct image *im);
int image_reshape(struct image *im, unsigned side);
void image_destroy(struct image *im);
