// Must fail to compile, with a message that points to lanewise::where.
#include <lanewise/lanewise.hpp>

int main() {
  lanewise::pointwise([](auto x) { return x > 0 ? x : -x; });
}
