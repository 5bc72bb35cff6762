# The registrations with other packages that NAMESPACE cannot express.

.onLoad <- function(libname, pkgname) {
  classes <- c(getOption("marginaleffects_model_classes"), model_classes())
  options(marginaleffects_model_classes = unique(classes))
  when_loaded("texreg", register_with_texreg)
  when_loaded("parsnip", register_with_parsnip)
}

when_loaded <- function(package, register) {
  setHook(packageEvent(package, "onLoad"), register)
  if (isNamespaceLoaded(package)) register()
}
