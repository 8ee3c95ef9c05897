#pragma once
#include <cstdlib>
#include <cstdio>
inline double knob(const char* n,double d){const char*s=std::getenv(n);return s?std::atof(s):d;}
#define TRACE(...) do{ if(knob("TRACE",0)>0) std::fprintf(stderr,__VA_ARGS__);}while(0)
