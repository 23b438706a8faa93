def excuses(d):
    return [], d.differences
