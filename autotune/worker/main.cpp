// The tuning worker. All of it is in the library, so that it runs the very code that tuning in process does.

namespace warptune::detail {
int run_worker();
}

int main() { return warptune::detail::run_worker(); }
