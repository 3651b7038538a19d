module example {
    requires io.braid;
}
