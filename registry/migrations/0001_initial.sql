-- Rows are appended and never changed, except for the state of a job. Times are UTC.

-- Each batch of rows that was added to a table, in order, but for this table and jobs.
CREATE TABLE checksums (
    table_name VARCHAR NOT NULL,
    row_count INTEGER NOT NULL,
    sha256 VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

-- `role` is viewer, analyst or curator, or NULL for someone who was removed.
CREATE TABLE memberships (
    id INTEGER NOT NULL,
    member VARCHAR NOT NULL,
    role VARCHAR,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

CREATE VIEW members AS
SELECT * FROM memberships
QUALIFY id = max(id) OVER (PARTITION BY member) AND role IS NOT NULL;

-- `kind` says what the `subjects` are: growth or imaging studies, cohorts or members. For the bank there are none.
CREATE TABLE audit (
    id INTEGER NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL,
    action VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    subjects VARCHAR[] NOT NULL,
    detail VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

-- Growth studies' files as received, in parts that are each compressed by Zstandard. `size` is a part's, unpacked.
CREATE TABLE uploads (
    sha256 VARCHAR NOT NULL,
    file_name VARCHAR NOT NULL,
    part INTEGER NOT NULL,
    size INTEGER NOT NULL,
    content BLOB NOT NULL
);

-- Any change to a study is a new revision. `data_revision` is the one that brought its rows.
-- `opening` is a hash of its first day's volumes. `formula` to `arm_names` say how its files were read.
CREATE TABLE study_revisions (
    study_id VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    data_revision INTEGER NOT NULL,
    data_digest VARCHAR NOT NULL,
    opening VARCHAR,
    uploads VARCHAR[] NOT NULL,
    formula VARCHAR,
    day_zero_date DATE,
    duplicates VARCHAR,
    sides VARCHAR,
    arm_names VARCHAR[][] NOT NULL,
    arms VARCHAR[] NOT NULL,
    animals INTEGER NOT NULL,
    control_arms VARCHAR[] NOT NULL,
    regimens VARCHAR[][] NOT NULL,  -- An arm and what it was given, where its name does not say.
    units VARCHAR NOT NULL,
    trailing_zeros VARCHAR,
    tumour_model VARCHAR,
    day_zero VARCHAR,
    dosing_start_day DOUBLE,
    study_date DATE,
    site VARCHAR,
    strain VARCHAR,
    tags VARCHAR[] NOT NULL,
    notes VARCHAR,
    historical BOOLEAN NOT NULL,
    simulated BOOLEAN NOT NULL,
    retired BOOLEAN NOT NULL,
    withheld VARCHAR,  -- Why it serves as no history.
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE VIEW studies AS
SELECT * FROM study_revisions
QUALIFY revision = max(revision) OVER (PARTITION BY study_id);

-- Values as given. The revision says what the units and the trailing zeros mean.
-- `tumour` is empty for an animal's only tumour. `mark` is < or > for a limit, and * if excluded in Prism.
CREATE TABLE measurements (
    study_id VARCHAR NOT NULL,
    data_revision INTEGER NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    tumour VARCHAR NOT NULL,
    day DOUBLE NOT NULL,
    volume DOUBLE NOT NULL,
    length DOUBLE,
    width DOUBLE,
    height DOUBLE,
    mark VARCHAR NOT NULL,
    is_trailing_zero BOOLEAN NOT NULL
);

CREATE TABLE weights (
    study_id VARCHAR NOT NULL,
    data_revision INTEGER NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    day DOUBLE NOT NULL,
    body_weight DOUBLE NOT NULL
);

-- `day` is the first on which the file shows the fate, where it ties it to one.
CREATE TABLE fates (
    study_id VARCHAR NOT NULL,
    data_revision INTEGER NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    day DOUBLE,
    fate VARCHAR NOT NULL
);

-- `options` is JSON, or NULL once the name is forgotten.
CREATE TABLE profiles (
    id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    options VARCHAR,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

-- An exclusion covers the measurements that match each of its columns that is not NULL.
CREATE TABLE exclusions (
    id INTEGER NOT NULL,
    study_id VARCHAR NOT NULL,
    treatment VARCHAR,
    animal_id VARCHAR,
    tumour VARCHAR,
    day DOUBLE,
    reason VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

CREATE TABLE revocations (
    exclusion_id INTEGER NOT NULL,
    reason VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

CREATE VIEW active_exclusions AS
SELECT * FROM exclusions WHERE id NOT IN (SELECT exclusion_id FROM revocations);

CREATE MACRO covers(exclusion, measurement) AS
coalesce(exclusion.day, measurement.day) = measurement.day
AND coalesce(exclusion.treatment, measurement.treatment) = measurement.treatment
AND coalesce(exclusion.animal_id, measurement.animal_id) = measurement.animal_id
AND coalesce(exclusion.tumour, measurement.tumour) = measurement.tumour;

-- Every revision's measurements in mm³, without the zeros that are only padding.
CREATE VIEW volumes AS
SELECT study_id, revision, treatment, animal_id, tumour, day,
       CASE units WHEN 'cm3' THEN round(volume * 1000, 9) ELSE volume END AS tumour_volume, mark,
       list_contains(control_arms, treatment) AS is_control
FROM study_revisions JOIN measurements USING (study_id, data_revision)
WHERE NOT (is_trailing_zero AND trailing_zeros IS NOT DISTINCT FROM 'missing');

CREATE VIEW current_volumes AS
SELECT v.*, EXISTS (SELECT 1 FROM active_exclusions e WHERE e.study_id = v.study_id AND covers(e, v)) AS excluded
FROM volumes v JOIN studies USING (study_id, revision) WHERE NOT retired;

-- `key` is a hash of the fit's input rows, settings, seed and model version.
CREATE TABLE fits (
    id INTEGER NOT NULL,
    key VARCHAR NOT NULL,
    chains INTEGER NOT NULL,
    divergences INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    versions VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL
);

CREATE TABLE parameters (
    fit_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    parameter VARCHAR NOT NULL,
    mean DOUBLE NOT NULL,
    sd DOUBLE NOT NULL,
    rhat DOUBLE NOT NULL,
    ess_bulk DOUBLE NOT NULL
);

-- `draw` counts through all chains, end to end.
CREATE TABLE draws (
    fit_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    draw INTEGER NOT NULL,
    value FLOAT NOT NULL
);

-- `inputs` names the study revisions and exclusions used; `fits` maps each model to its fit's id.
-- These, `settings`, `notes` and `versions` are JSON.
CREATE TABLE analyses (
    id INTEGER NOT NULL,
    key VARCHAR NOT NULL,
    study_ids VARCHAR[] NOT NULL,
    tumour_model VARCHAR,
    simulated BOOLEAN NOT NULL,
    inputs VARCHAR NOT NULL,
    settings VARCHAR NOT NULL,
    fits VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    versions VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

-- An analysis's result tables. `position` keeps their rows in order.
CREATE TABLE classes (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    tumour VARCHAR NOT NULL,
    is_control BOOLEAN NOT NULL,
    classification VARCHAR NOT NULL,
    gr DOUBLE,
    gr_se DOUBLE,
    flag VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    complete_response BOOLEAN NOT NULL,
    regrowth_day DOUBLE,
    p_responder DOUBLE,
    response_day DOUBLE,
    response_days DOUBLE,
    response_ongoing BOOLEAN NOT NULL,
    flips_with VARCHAR NOT NULL,
    waterfall_day DOUBLE NOT NULL,
    change_from_control DOUBLE,
    with_history VARCHAR NOT NULL,
    without_history VARCHAR
);

CREATE TABLE band (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR NOT NULL,
    day DOUBLE NOT NULL,
    estimate DOUBLE NOT NULL,
    lower DOUBLE NOT NULL,
    upper DOUBLE NOT NULL
);

-- The individual model's band for each measurement after dosing.
CREATE TABLE own_bands (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    tumour VARCHAR NOT NULL,
    day DOUBLE NOT NULL,
    estimate DOUBLE NOT NULL,
    lower DOUBLE NOT NULL,
    upper DOUBLE NOT NULL
);

-- Each new study's controls against the other studies'. Levels are log10 mm³ on the middle day.
CREATE TABLE history_checks (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR NOT NULL,
    controls INTEGER NOT NULL,
    conflict VARCHAR NOT NULL,
    worth DOUBLE NOT NULL,
    basis VARCHAR NOT NULL,
    middle_day DOUBLE NOT NULL,
    level DOUBLE NOT NULL,
    level_expected DOUBLE NOT NULL,
    level_lower DOUBLE NOT NULL,
    level_upper DOUBLE NOT NULL,
    level_p DOUBLE NOT NULL,
    slope DOUBLE NOT NULL,
    slope_expected DOUBLE NOT NULL,
    slope_lower DOUBLE NOT NULL,
    slope_upper DOUBLE NOT NULL,
    slope_p DOUBLE NOT NULL
);

-- How many control tumours fell in each class.
CREATE TABLE control_calls (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    classification VARCHAR NOT NULL,
    historical INTEGER NOT NULL,
    new INTEGER NOT NULL
);

-- In these three, a row with no study is pooled over the studies.
CREATE TABLE efficacy (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR,
    treatment VARCHAR NOT NULL,
    verdict VARCHAR NOT NULL,
    effective BOOLEAN NOT NULL,
    animals INTEGER NOT NULL,
    responders INTEGER NOT NULL,
    mean_difference DOUBLE,
    lower DOUBLE,
    upper DOUBLE,
    odds_ratio DOUBLE,
    odds_ratio_lower DOUBLE,
    odds_ratio_upper DOUBLE
);

CREATE TABLE probabilities (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR,
    treatment VARCHAR NOT NULL,
    is_control BOOLEAN NOT NULL,
    classification VARCHAR NOT NULL,
    probability DOUBLE NOT NULL,
    lower DOUBLE NOT NULL,
    upper DOUBLE NOT NULL
);

CREATE TABLE odds_ratios (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR,
    treatment VARCHAR NOT NULL,
    reference VARCHAR NOT NULL,
    odds_ratio DOUBLE NOT NULL,
    lower DOUBLE NOT NULL,
    upper DOUBLE NOT NULL
);

CREATE TABLE left_out (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    study_id VARCHAR NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    tumour VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

-- `request` and `notes` are JSON. The request names the study revisions and exclusions used.
CREATE TABLE calibrations (
    id INTEGER NOT NULL,
    key VARCHAR NOT NULL,
    tumour_model VARCHAR NOT NULL,
    request VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

CREATE TABLE calibration_controls (
    calibration_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    growth_model VARCHAR NOT NULL,
    study_id VARCHAR NOT NULL,
    treatment VARCHAR NOT NULL,
    animal_id VARCHAR NOT NULL,
    tumour VARCHAR NOT NULL,
    classification VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    points INTEGER NOT NULL,
    below INTEGER NOT NULL,
    above INTEGER NOT NULL,
    finds_planted BOOLEAN NOT NULL
);

-- `kind` is analysis, calibration or training, and `result_id` the id of what it made.
-- `state` goes from queued to running to done, failed or cancelled. `request` is JSON. `turn` counts them as they start.
CREATE TABLE jobs (
    id INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    subjects VARCHAR[] NOT NULL,
    request VARCHAR NOT NULL,
    state VARCHAR NOT NULL,
    turn INTEGER,
    result_id INTEGER,
    error VARCHAR,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

-- Any change to an imaging study is a new revision. `data_revision` is the one that brought its scans.
-- `timepoints` are in order. Each of `excluded` is a group, a tumour and a reason.
CREATE TABLE imaging_revisions (
    study_id VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    data_revision INTEGER NOT NULL,
    data_digest VARCHAR NOT NULL,
    uploads VARCHAR[] NOT NULL,
    quantity VARCHAR NOT NULL,
    timepoints VARCHAR[] NOT NULL,
    groups VARCHAR[] NOT NULL,
    tumours INTEGER NOT NULL,
    control_groups VARCHAR[] NOT NULL,
    tumour_model VARCHAR,
    protocol VARCHAR,
    excluded VARCHAR[][] NOT NULL,
    simulated BOOLEAN NOT NULL,
    retired BOOLEAN NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE VIEW imaging_studies AS
SELECT * FROM imaging_revisions
QUALIFY revision = max(revision) OVER (PARTITION BY study_id);

-- Files of scans and of cohorts, stored as the uploads are.
CREATE TABLE large_uploads (
    sha256 VARCHAR NOT NULL,
    file_name VARCHAR NOT NULL,
    part INTEGER NOT NULL,
    size INTEGER NOT NULL,
    content BLOB NOT NULL
);

-- Values as given, in rising order. Times `scale`, ADC is in 1e-3 mm²/s.
-- A ready histogram has its bins' centres, and `counts`. `dropped` voxels had no value.
CREATE TABLE scans (
    study_id VARCHAR NOT NULL,
    data_revision INTEGER NOT NULL,
    "group" VARCHAR NOT NULL,
    tumour_id VARCHAR NOT NULL,
    timepoint VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    voxels BIGINT NOT NULL,
    dropped BIGINT NOT NULL,
    scale DOUBLE NOT NULL,
    voxel_values FLOAT[] NOT NULL,
    counts DOUBLE[]
);

-- `control_model` is the analysis whose control components scored the tumours: this one, or an earlier one.
-- `summary`, `notes` and `versions` are JSON.
CREATE TABLE imaging_analyses (
    id INTEGER NOT NULL,
    key VARCHAR NOT NULL,
    study_id VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    treated_group VARCHAR,
    seed BIGINT NOT NULL,
    control_model INTEGER NOT NULL,
    edges DOUBLE[] NOT NULL,
    summary VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    versions VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

CREATE TABLE imaging_tumours (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tumour_id VARCHAR NOT NULL,
    "group" VARCHAR NOT NULL,
    is_control BOOLEAN NOT NULL,
    p_value DOUBLE,
    responded BOOLEAN NOT NULL,
    responding_fraction DOUBLE,
    fraction_bound DOUBLE,
    chi_square DOUBLE,
    atypical BOOLEAN NOT NULL,
    volume_change DOUBLE NOT NULL,
    mean_change DOUBLE NOT NULL,
    iqr_change DOUBLE NOT NULL,
    published_fraction DOUBLE,
    published_error DOUBLE,
    published_z DOUBLE
);

-- Each tumour's histograms. `residual` is in standard errors, from the fit of all components.
CREATE TABLE imaging_histograms (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tumour_id VARCHAR NOT NULL,
    "group" VARCHAR NOT NULL,
    timepoint VARCHAR NOT NULL,
    centre DOUBLE NOT NULL,
    voxels DOUBLE NOT NULL,
    residual DOUBLE NOT NULL
);

-- `stage` is controls, for the control model, or joint, for the fit that gives the responding fractions.
CREATE TABLE imaging_components (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    stage VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    component INTEGER NOT NULL,
    timepoint VARCHAR NOT NULL,
    centre DOUBLE NOT NULL,
    share DOUBLE NOT NULL
);

CREATE TABLE imaging_selection (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    fitted_to VARCHAR NOT NULL,
    components INTEGER NOT NULL,
    deviance DOUBLE NOT NULL,
    chi_square DOUBLE NOT NULL,
    deviance_gain DOUBLE,
    needed DOUBLE,
    chosen BOOLEAN NOT NULL
);

CREATE TABLE imaging_t_tests (
    analysis_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    timepoint VARCHAR NOT NULL,
    measure VARCHAR NOT NULL,
    control DOUBLE NOT NULL,
    treated DOUBLE NOT NULL,
    t DOUBLE,
    p DOUBLE,
    p_adjusted DOUBLE
);

-- Any change to a patient cohort is a new revision. `data_revision` is the one that brought its samples.
-- `outcome_columns` are the headings that may never be predictors.
CREATE TABLE cohort_revisions (
    dataset VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    data_revision INTEGER NOT NULL,
    data_digest VARCHAR NOT NULL,
    upload VARCHAR NOT NULL,
    numeric_columns VARCHAR[] NOT NULL,
    categorical_columns VARCHAR[] NOT NULL,
    outcome_columns VARCHAR[] NOT NULL,
    simulated BOOLEAN NOT NULL,
    retired BOOLEAN NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE VIEW cohorts AS
SELECT * FROM cohort_revisions
QUALIFY revision = max(revision) OVER (PARTITION BY dataset);

-- `numbers` and `categories` follow the revision's columns. Outcomes and events are 1, 0 or NULL.
CREATE TABLE cohort_samples (
    dataset VARCHAR NOT NULL,
    data_revision INTEGER NOT NULL,
    position INTEGER NOT NULL,
    sample_id VARCHAR NOT NULL,
    patient_id VARCHAR,
    timepoint VARCHAR,
    is_pre BOOLEAN NOT NULL,
    response DOUBLE,
    clinical_benefit DOUBLE,
    progression DOUBLE,
    os_time DOUBLE,
    os_event DOUBLE,
    pfs_time DOUBLE,
    pfs_event DOUBLE,
    numbers DOUBLE[] NOT NULL,
    categories VARCHAR[] NOT NULL
);

-- A trained predictor. Its key depends on no test cohort. From `settings` to `versions`, all are JSON.
CREATE TABLE models (
    id INTEGER NOT NULL,
    key VARCHAR NOT NULL,
    simulated BOOLEAN NOT NULL,
    settings VARCHAR NOT NULL,
    recipe VARCHAR NOT NULL,
    summary VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    versions VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

-- The intercept, and then each column that the model sees.
CREATE TABLE model_terms (
    model_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    term VARCHAR NOT NULL,
    coefficient DOUBLE,
    se DOUBLE,
    p DOUBLE,
    importance DOUBLE
);

-- A sample goes to the node at the position `below` if its `column`, in single precision, is under the threshold.
-- A leaf has the column -1, and a `value`: a forest's vote, or boosting's log odds.
CREATE TABLE model_nodes (
    model_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    is_root BOOLEAN NOT NULL,
    "column" INTEGER NOT NULL,
    threshold DOUBLE NOT NULL,
    below INTEGER NOT NULL,
    above INTEGER NOT NULL,
    value DOUBLE NOT NULL
);

-- Means and SDs over the folds. `candidate` is JSON.
CREATE TABLE model_tuning (
    model_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    candidate VARCHAR NOT NULL,
    log_loss DOUBLE,
    log_loss_sd DOUBLE,
    auc DOUBLE,
    auc_sd DOUBLE,
    accuracy DOUBLE,
    accuracy_sd DOUBLE,
    kappa DOUBLE,
    kappa_sd DOUBLE,
    chosen BOOLEAN NOT NULL
);

-- `role` is train or test. `shifts` follow the recipe's numeric predictors.
CREATE TABLE model_cohorts (
    model_id INTEGER NOT NULL,
    dataset VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    role VARCHAR NOT NULL,
    shifts DOUBLE[] NOT NULL,
    created_at TIMESTAMP NOT NULL,
    created_by VARCHAR NOT NULL
);

-- Every sample of those cohorts. `left_out` says why one was not used. `fingerprint` is a hash of its predictors.
CREATE TABLE model_samples (
    model_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    dataset VARCHAR NOT NULL,
    revision INTEGER NOT NULL,
    sample_id VARCHAR NOT NULL,
    patient_id VARCHAR,
    left_out VARCHAR,
    fingerprint VARCHAR,
    observed DOUBLE,
    fold INTEGER,
    probability DOUBLE,
    os_time DOUBLE,
    os_event DOUBLE,
    pfs_time DOUBLE,
    pfs_event DOUBLE
);
