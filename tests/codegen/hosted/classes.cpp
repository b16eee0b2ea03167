// Constructors, destructors, templates, virtual functions, lambdas and the heap.
#include <cstdint>
#include <cstdio>

struct Shape {
    explicit Shape(const char *name) : name(name) { std::printf("+%s\n", name); }
    virtual ~Shape() { std::printf("-%s\n", name); }
    virtual int area() const = 0;
    const char *name;
};

template <int Sides> struct Box : Shape {
    Box(const char *name, int edge) : Shape(name), edge(edge) {}
    int area() const override { return Sides * edge * edge; }
    int edge;
};

template <typename Visit> int over(Shape *const *shapes, int count, Visit visit) {
    int sum = 0;
    for (register int i = 0; i < count; i++) sum += visit(*shapes[i]);
    return sum;
}

volatile int edge = 3;
Box<6> cube("cube", edge);

int main() {
    static Box<1> square("square", edge + 1);
    Shape *volatile made = new Box<2>("made", edge + 2);
    Shape *shapes[] = {&cube, &square, made};
    int (Shape::*volatile measure)() const = &Shape::area;
    auto *cells = new std::uint16_t[edge * 10]();
    std::printf("%d\n", over(shapes, 3, [&](const Shape &shape) { return (shape.*measure)() + cells[edge]; }));
    delete[] cells;
    delete made;
}
