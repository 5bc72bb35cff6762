template:
  bootstrap: 5

reference:
  - title: Overview
    contents: [lrisk-package]
  - title: Spectra and the risk of a sample
    contents:
      - spectra
      - custom_spectrum
      - wang
      - spectrum_weights
      - plot.lrisk_spectrum
      - lrisk
      - lrisk_ci
      - plot.lrisk_pareto_ci
      - lrisk_allocate
      - lrisk_population
  - title: Fitting
    contents:
      [lrisk_fit, losses, custom_loss, smooths, constraints, lrisk_control, lrisk_shards,
       lrisk_tables, lrisk_clusters, lrisk_saving, lrisk_support]
  - title: Using a fit
    contents:
      - print.lrisk_fit
      - predict.lrisk_fit
      - update.lrisk_fit
      - plot.lrisk_fit
      - lrisk_fit_methods
  - title: Inference
    contents: [summary.lrisk_fit, lrisk_inference, anova.lrisk_fit, lrisk_boot]
  - title: Evaluating any model on new data
    contents: [lrisk_compare, lrisk_audit, lrisk_audit_methods, lrisk_roll, lrisk_roll_methods]
  - title: Paths and cross-validation
    contents:
      - lrisk_path
      - lrisk_path_methods
      - plot.lrisk_path
      - lrisk_cv
      - lrisk_cv_methods
      - lrisk_extract
  - title: Expected shortfall regression
    contents: [lrisk_shortfall, lrisk_shortfall_methods, lrisk_shortfall_levels, lrisk_backtest]
  - title: Portfolios
    contents: [lrisk_portfolio, lrisk_portfolio_methods, lrisk_frontier]
  - title: Robust regression and clustering
    contents: [trimmed, lrisk_kmeans, lrisk_kmeans_methods]
  - title: Solvers and your own losses
    contents: [solvers, lrisk_plot_trace, lrisk_minimize, lrisk_check_gradients]
  - title: Simulation studies
    contents:
      [lrisk_study, lrisk_consistency, lrisk_fit_consistency, lrisk_batch_bias, lrisk_study_methods]
  - title: Other packages
    contents: [lrisk_tidiers, lrisk_interop, lrisk_reporting, lrisk_engine, tail_rmse]

articles:
  - title: Tasks
    navbar: ~
    contents: [lrisk, consistency, workflow, inference, smooths, groups, shortfall, portfolios,
               judging, outliers, tables]
  - title: Methods and measurements
    navbar: Methods and measurements
    contents: [solvers, superquantile, performance]
