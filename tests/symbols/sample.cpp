namespace shop
{
int price(const char *item, unsigned count)
{
    return item[count];
}
} // namespace shop
