#include <stdio.h>
#include <stdlib.h>

struct node {
    int key;
    struct node *left, *right;
};

static struct node *insert(struct node *n, int key)
{
    if (!n) {
        n = calloc(1, sizeof *n);
        if (n)
            n->key = key;
    } else if (key < n->key) {
        n->left = insert(n->left, key);
    } else {
        n->right = insert(n->right, key);
    }
    return n;
}

static int height(const struct node *n)
{
    if (!n)
        return 0;
    int l = height(n->left), r = height(n->right);
    return 1 + (l > r ? l : r);
}

static struct node *rotate_left(struct node *n)
{
    struct node *pivot = n->right;
    n->right = pivot->left; // expect: null-dereference
    pivot->left = n;
    return pivot;
}

static void destroy(struct node *n)
{
    if (!n)
        return;
    destroy(n->left);
    destroy(n->right);
    free(n);
}

int main(int argc, char **argv)
{
    struct node *root = NULL;
    for (int i = 1; i < argc && i < 32; i++)
        root = insert(root, atoi(argv[i]));
    if (root && abs(height(root->right) - height(root->left)) > 1)
        root = rotate_left(root);
    printf("height %d\n", height(root));
    destroy(root);
    return 0;
}
